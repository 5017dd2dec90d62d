package cortado.checks.gpu;

import cortado.checks.SparkShare;
import cortado.kernels.Device;
import cortado.kernels.registry.Devices;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingSummary;
import cortado.ml.cli.demo.DemoPipeline;
import cortado.runtime.cli.Stopwatch;
import cortado.runtime.cli.Workload;
import cortado.runtime.format.caffe.CaffeNet;
import java.util.Locale;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Times the steps of LeNet in a Spark fit, in turn with the same steps on the bare engine. A missed
 * goal is reported, and is no failure.
 */
final class SpeedCheck implements Check {
  private static final double GOAL = 0.85;

  @Override
  public void run(CheckContext context, CheckReport report) {
    int batch = context.size(64, 2);
    int steps = context.size(900, 2);
    Dataset<Row> rows = context.train(batch * steps).cache();
    NeuralNetClassifier classifier =
        DemoPipeline.classifier()
            .setDevice(context.device())
            .setSolver("sgd")
            .setMomentum(0.9)
            .setBatchSize(batch);
    var lenet = Workload.of(CaffeNet.parse("LeNet", classifier.getNet()), true, batch);
    int threads = context.spark().sparkContext().defaultParallelism();
    try (Device device = Devices.openExactly(context.device(), 0);
        Stopwatch engine = Stopwatch.open(lenet, device, threads)) {
      for (Feeding feeding : Feeding.values()) {
        classifier.setEpochs(feeding.epochs);
        SparkShare share =
            feeding.confirm(
                report,
                () ->
                    SparkShare.measure(
                        context.size(3, 1),
                        () -> engine.window(steps),
                        () -> SparkShare.secondsPerEpoch(classifier, rows, steps)));
        report.note(
            context.standIn()
                ? feeding + ": ran; the stand-in gives no timings"
                : String.format(
                    Locale.ROOT,
                    "%s: %s of the bare engine's %,.0f images a second; the goal of %.2f is %s",
                    feeding,
                    share,
                    batch * steps / share.bareSeconds(),
                    GOAL,
                    share.median() >= GOAL ? "met" : "MISSED"));
      }
      if (!context.standIn()) {
        report.note(wholeFit(classifier, rows));
      }
    } finally {
      rows.unpersist();
    }
  }

  /** The shares leave out all that comes before the second epoch. */
  private static String wholeFit(NeuralNetClassifier classifier, Dataset<Row> rows) {
    long start = System.nanoTime();
    TrainingSummary summary = classifier.fit(rows).summary();
    return String.format(
        Locale.ROOT,
        "all of a fit of %d epochs: %.2f s, of which feed %.2f, compute %.2f and exchange %.2f",
        classifier.getEpochs(),
        (System.nanoTime() - start) / 1e9,
        summary.feedSeconds(),
        summary.computeSeconds(),
        summary.exchangeSeconds());
  }
}
