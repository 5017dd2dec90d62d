package cortado.checks;

import static cortado.checks.ClusterBenchmark.classifier;
import static cortado.checks.ClusterBenchmark.images;
import static cortado.checks.ClusterBenchmark.perceptron;
import static cortado.checks.ClusterBenchmark.print;

import cortado.ml.NeuralNetClassifier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The bytes of a step, from the difference between a short fit and a longer one. Both have one
 * snapshot, at their end. Linux does the counting, so Spark's own traffic and logs are included.
 */
final class TrafficBenchmark {
  private static final int SHORT_STEPS = 2;
  private static final int WIDTH = 25_000;
  private static final int INPUTS = 989;
  private static final int IDS = 10_000_000;
  private static final int IDS_PER_ROW = 16;

  private static final String TABLE =
      """
      layer { name: "in" type: "Input" top: ["ids", "label"] input_param { shape { dim: [1, %d] } shape { dim: 1 } } }
      layer { name: "table" type: "Embed" bottom: "ids" top: "table"
        embed_param { input_dim: %d num_output: 4 bias_term: false } }
      layer { name: "scores" type: "InnerProduct" bottom: "table" top: "scores"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
      layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["scores", "label"] }
      """
          .formatted(IDS_PER_ROW, IDS);

  /** What the driver reads and writes, and what all executors write. */
  private record Bytes(double driver, double executors) {}

  private TrafficBenchmark() {}

  static void run(SparkSession spark) {
    Dataset<Row> data = images(spark, 200, INPUTS);
    NeuralNetClassifier dense = classifier().setBatchSize(8).setGradientExchange("peers");
    // Every JVM first reads its classes and unpacks its native libraries.
    dense.setNet(perceptron(INPUTS, 10)).setNumWorkers(8).setMaxSteps(SHORT_STEPS).fit(data);
    dense.setNet(perceptron(INPUTS, WIDTH));
    double model = Float.BYTES * ((INPUTS + 11.0) * WIDTH + 10);
    for (int workers : new int[] {2, 4, 8}) {
      Bytes step = perStep(dense.setNumWorkers(workers), data, 10);
      print(
          "25 million parameters, %d workers: the driver moves %.0f bytes (%.4f%% of a model), and"
              + " a worker sends %.3f models",
          workers, step.driver, 100 * step.driver / model, step.executors / workers / model);
    }

    String ids =
        "transform(sequence(1, %d), i -> pmod(xxhash64(id, i), %d))".formatted(IDS_PER_ROW, IDS);
    Dataset<Row> lookups =
        spark.range(0, 60_000, 1, 2).selectExpr(ids + " as features", "id % 2 as label");
    NeuralNetClassifier sparse =
        classifier().setNet(TABLE).setLazyEmbeddings(true).setGradientExchange("peers");
    sparse.setMaxSteps(SHORT_STEPS).fit(lookups);
    for (int batch : new int[] {128, 512, 2048}) {
      Bytes step = perStep(sparse.setBatchSize(batch), lookups, 50_000 / batch);
      print(
          "10 million ids, batches of %d: a worker sends %.0f bytes, or %.1f for each id in the"
              + " batch",
          batch, step.executors / 2, step.executors / 2 / batch / IDS_PER_ROW);
    }
  }

  private static Bytes perStep(NeuralNetClassifier classifier, Dataset<Row> data, int steps) {
    classifier.setSnapshotSeconds(Integer.MAX_VALUE);
    Bytes few = of(classifier.setMaxSteps(SHORT_STEPS), data);
    Bytes many = of(classifier.setMaxSteps(SHORT_STEPS + steps), data);
    return new Bytes((many.driver - few.driver) / steps, (many.executors - few.executors) / steps);
  }

  private static Bytes of(NeuralNetClassifier classifier, Dataset<Row> data) {
    IoBytes driver = IoBytes.ofDriver();
    IoBytes executors = IoBytes.ofExecutors();
    classifier.fit(data);
    IoBytes moved = IoBytes.ofDriver().minus(driver);
    return new Bytes(
        (double) (moved.read() + moved.written()),
        (double) IoBytes.ofExecutors().minus(executors).written());
  }
}
