package cortado.ml;

import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Columns;
import cortado.ml.internals.Measuring;
import cortado.ml.internals.ScoreFunction;
import cortado.ml.metrics.Decision;
import cortado.ml.metrics.Measure;
import cortado.runtime.Field;
import cortado.runtime.PredictorNet;
import cortado.runtime.ScoringTask;
import cortado.runtime.Target;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.StructType;

/** What the classification and regression models do alike with their Params and their contents. */
record PredictorScoring(NeuralNetPredictorParams model, Contents contents, Target target) {
  ScoringTask task() {
    return contents.scoring().task(model, model.getOutputBlob(), spec -> net(spec).scoring());
  }

  int outputs() {
    return PredictorNet.scoresPerRow(task().blueprint());
  }

  /** The categorical columns are not counted. */
  int numFeatures() {
    List<String> categories = contents.encoding().inputs();
    return task().fields().stream()
        .filter(field -> !categories.contains(field.name()))
        .mapToInt(Field::width)
        .sum();
  }

  /** Adds columns that are computed from one that holds each row's scores, or null. */
  Dataset<Row> transform(Dataset<?> data, BiFunction<Dataset<?>, Column, Dataset<Row>> adding) {
    return contents
        .scoring()
        .transform(
            data,
            task(),
            readers(data.schema()),
            model,
            (rows, outputs) -> adding.apply(rows, outputs.getItem(0)));
  }

  double[] scores(Vector features) {
    if (!contents.encoding().categories().isEmpty()) {
      throw new BadInputException(
          "this model also reads the columns "
              + Arrays.toString(model.getCategoricalCols())
              + ", which a Vector does not hold; expected transform");
    }
    Vector scores =
        ScoreFunction.scoreHere(task(), model.getFeaturesCol(), features, model.getDevice());
    if (scores == null) {
      throw new BadInputException("a Filter layer drops this row, so it has no prediction");
    }
    return Decision.finite(scores.toArray());
  }

  /** Rows are weighted if the data has the model's {@code weightCol}. */
  Evaluation evaluate(Dataset<?> data, List<Double> thresholds) {
    StructType schema = data.schema();
    PredictorNet.Supervised net = net(contents.net().spec()).training();
    Measure measure = PredictorFit.measure(target, net, thresholds);
    String weight = Columns.exists(schema, model.getWeightCol()) ? model.getWeightCol() : "";
    double[] sums =
        Measuring.sums(
            data,
            contents.scoring().outputs(data, task(), readers(schema), model).getItem(0),
            ColumnReader.of(schema, model.getLabelCol(), net.labelField(), net.classes()),
            ColumnReader.ofWeights(schema, weight),
            measure,
            !model.getHandleInvalid().equals("error"));
    return new Evaluation(measure, sums, contents.encoding().labels());
  }

  private List<ColumnReader> readers(StructType schema) {
    var readers = new Readers(model, schema);
    ScoringTask task = task();
    return task.fields().stream()
        .map(field -> readers.ofPredictor(model, contents.encoding(), task.blueprint(), field))
        .toList();
  }

  private PredictorNet net(NetSpec spec) {
    return new PredictorNet(spec, model.getOutputBlob(), target, contents.encoding().inputs());
  }
}
