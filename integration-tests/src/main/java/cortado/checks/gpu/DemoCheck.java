package cortado.checks.gpu;

import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.TrainingSummary;
import cortado.ml.cli.demo.DemoPipeline;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import org.apache.spark.ml.PipelineModel;

/**
 * The demo's pipeline is fitted, saved, loaded and tested. Long fits with ReLU drift apart on two
 * devices, so only their quality is compared.
 */
final class DemoCheck implements Check {
  private record Outcome(double accuracy, double loss) {}

  @Override
  public void run(CheckContext context, CheckReport report) throws IOException {
    Outcome onCpu = demo("cpu", PrecisionCase.FP32, context, report);
    // The small fit has only to be well above chance, which is 0.1.
    double floor = context.full() ? 0.89 : 0.25;
    for (PrecisionCase precision :
        context.full() ? List.of(PrecisionCase.values()) : List.of(PrecisionCase.FP32)) {
      Outcome outcome = demo(context.device(), precision, context, report);
      report.expect(
          outcome.accuracy >= floor, precision + ": the test accuracy is at least " + floor);
      report.expectAtMost(
          precision + " against cpu, test accuracy",
          Math.abs(outcome.accuracy - onCpu.accuracy),
          context.full() ? 0.01 : 0.05);
      report.expectAtMost(
          precision + " against cpu, last loss", Math.abs(outcome.loss / onCpu.loss - 1), 0.05);
    }
  }

  private static Outcome demo(
      String device, PrecisionCase precision, CheckContext context, CheckReport report)
      throws IOException {
    var classifier =
        DemoPipeline.classifier()
            .setDevice(device)
            .setPrecision(precision.toString())
            .setBatchSize(context.size(64, 16))
            .setEpochs(context.size(DemoPipeline.EPOCHS, 1));
    PipelineModel fitted =
        DemoPipeline.around(classifier)
            .fit(context.images().train().frame(context.spark(), context.size(60_000, 256)));
    String folder = context.scratch().resolve(device + "-" + precision).toString();
    fitted.write().overwrite().save(folder);
    double accuracy =
        DemoPipeline.accuracy(
            PipelineModel.load(folder),
            context.images().test().frame(context.spark(), context.size(10_000, 100)));
    TrainingSummary summary = ((NeuralNetClassificationModel) fitted.stages()[1]).summary();
    double loss = summary.lossHistory()[summary.lossHistory().length - 1];
    report.expect(
        summary.workers().get(0).contains(", " + device) && summary.notes().isEmpty(),
        String.format(
            Locale.ROOT,
            "%s: accuracy %.4f and loss %.4f after %,d images on %s; notes %s",
            precision,
            accuracy,
            loss,
            summary.rowsSeen(),
            summary.workers(),
            summary.notes()));
    return new Outcome(accuracy, loss);
  }
}
