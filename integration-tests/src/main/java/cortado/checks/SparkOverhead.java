package cortado.checks;

import cortado.kernels.Device;
import cortado.kernels.registry.Devices;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.runtime.cli.Stopwatch;
import cortado.runtime.cli.Workload;
import cortado.runtime.format.caffe.CaffeNet;
import java.nio.file.Path;
import java.util.SplittableRandom;
import java.util.function.DoubleSupplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;

/** Measures LeNet in a Spark fit and in {@code transform}, in turn with its speed without Spark. */
final class SparkOverhead {
  private static final int ROWS = 12_800;
  private static final int BATCH = 64;
  private static final int ROUNDS = 7;

  private SparkOverhead() {}

  /** Takes the number of threads, and then the device unless that is {@code cpu}. */
  public static void main(String[] arguments) {
    Path net =
        Path.of(System.getProperty("cortado.root"), "integration-tests/bench/nets/lenet.prototxt");
    int threads = Integer.parseInt(arguments[0]);
    String where = arguments.length > 1 ? arguments[1] : "cpu";
    SparkSession spark =
        SparkSession.builder()
            .master("local[" + threads + "]")
            .config("spark.ui.enabled", false)
            .getOrCreate();
    try (Device device = Devices.openExactly(where, 0);
        var training =
            Stopwatch.open(Workload.of(CaffeNet.read(net), true, BATCH), device, threads);
        var scoring =
            Stopwatch.open(Workload.of(CaffeNet.read(net), false, BATCH), device, threads)) {
      Dataset<Row> rows = cachedRows(spark, threads);
      int steps = ROWS / BATCH;
      NeuralNetClassifier classifier =
          new NeuralNetClassifier()
              .setNetFile(net.toString())
              .setDevice(where)
              .setSolver("sgd")
              .setLearningRate(1e-3)
              .setBatchSize(BATCH)
              .setEpochs(2);
      NeuralNetClassificationModel model = classifier.fit(rows);
      compare(
          "fit",
          () -> training.window(steps),
          () -> SparkShare.secondsPerEpoch(classifier, rows, steps));
      Dataset<Row> more = rows.union(rows).union(rows).union(rows).coalesce(threads);
      compare(
          "transform",
          () -> scoring.window(4 * steps),
          () -> {
            long start = System.nanoTime();
            model.transform(more).agg(functions.sum("prediction")).collect();
            return (System.nanoTime() - start) / 1e9;
          });
    } finally {
      spark.stop();
    }
  }

  private static void compare(String name, DoubleSupplier alone, DoubleSupplier inSpark) {
    System.out.println(
        name + ": " + SparkShare.measure(ROUNDS, alone, inSpark) + " of the speed without Spark");
  }

  private static Dataset<Row> cachedRows(SparkSession spark, int partitions) {
    JavaRDD<Row> rows =
        spark
            .range(0, ROWS, 1, partitions)
            .javaRDD()
            .map(
                id ->
                    RowFactory.create(
                        Vectors.dense(new SplittableRandom(id).doubles(28 * 28).toArray()),
                        (double) (id % 10)));
    StructType schema =
        new StructType().add("features", SQLDataTypes.VectorType()).add("label", "double");
    Dataset<Row> cached = spark.createDataFrame(rows, schema).cache();
    cached.count();
    return cached;
  }
}
