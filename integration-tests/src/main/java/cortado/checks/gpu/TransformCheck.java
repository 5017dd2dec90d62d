package cortado.checks.gpu;

import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.cli.demo.DemoPipeline;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Tasks score LeNet on the device side by side, in every precision. Each row is compared. */
final class TransformCheck implements Check {
  @Override
  public void run(CheckContext context, CheckReport report) {
    NeuralNetClassificationModel model =
        DemoPipeline.classifier()
            .setDevice("cpu")
            .setEpochs(1)
            .fit(context.train(context.size(6400, 256)))
            .setBatchSize(context.size(256, 8));
    Dataset<Row> rows = context.test(context.size(9999, 37));
    List<double[]> onCpu = scores(model, rows);
    for (PrecisionCase precision : PrecisionCase.values()) {
      model.setDevice(context.device()).setPrecision(precision.toString());
      List<double[]> scores = scores(model, rows);
      report.expectAtMost(
          precision + " against cpu, worst of " + onCpu.size() + " rows",
          IntStream.range(0, onCpu.size())
              .mapToDouble(row -> RelativeError.of(scores.get(row), onCpu.get(row)))
              .max()
              .orElseThrow(),
          precision.tolerance());
    }
  }

  private static List<double[]> scores(NeuralNetClassificationModel model, Dataset<Row> rows) {
    return model.transform(rows).select("rawPrediction").collectAsList().stream()
        .map(row -> row.<Vector>getAs(0).toArray())
        .toList();
  }
}
