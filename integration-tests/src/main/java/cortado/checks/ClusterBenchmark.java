package cortado.checks;

import com.sun.tools.attach.AttachNotSupportedException;
import com.sun.tools.attach.VirtualMachine;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingSummary;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CancellationException;
import java.util.stream.Stream;
import javax.management.remote.JMXConnector;
import javax.management.remote.JMXConnectorFactory;
import javax.management.remote.JMXServiceURL;
import org.apache.spark.api.java.function.MapFunction;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** The measurements of docs/cluster.md, on executors of one core. bench/cluster starts it. */
final class ClusterBenchmark {
  private static final int SETTLING_STEPS = 10;
  private static final int TIMED_STEPS = 30;

  /** Just after the first and the second epoch of the most images. */
  private static final List<Integer> SAMPLED_STEPS = List.of(2500, 5000);

  private ClusterBenchmark() {}

  public static void main(String[] arguments) {
    // With all of the heap resident from the start, whatever else is resident is native.
    String jvm = "-Xms" + LocalCluster.HEAP_MIB + "m -XX:+AlwaysPreTouch";
    Map<String, Object> settings = new HashMap<>();
    if (arguments[0].equals("size")) {
      settings.put("spark.executor.extraJavaOptions", jvm);
    }
    Stream.of(arguments).skip(1).forEach(on -> settings.put(on, true));
    SparkSession spark = LocalCluster.start(arguments[0].equals("traffic") ? 8 : 2, 1, settings);
    try {
      switch (arguments[0]) {
        case "size" -> size(spark);
        case "scaling" -> scaling(spark);
        case "exchange" -> exchange(spark);
        case "tuning" -> tuning(spark);
        case "traffic" -> TrafficBenchmark.run(spark);
        default ->
            throw new IllegalArgumentException(
                "expected size, scaling, exchange, tuning or traffic");
      }
    } finally {
      spark.stop();
    }
  }

  /** Time and memory for ten times the rows. The first fit only warms the JVMs up. */
  private static void size(SparkSession spark) {
    NeuralNetClassifier classifier =
        classifier().setNet(perceptron(28 * 28, 128)).setBatchSize(256).setEpochs(1);
    for (int rows : new int[] {30_000, 60_000, 600_000}) {
      long start = System.nanoTime();
      TrainingSummary summary = classifier.fit(images(spark, rows, 28 * 28)).summary();
      print("%d images: %.1f s; %s", rows, (System.nanoTime() - start) / 1e9, split(summary));
    }
    for (int rows : new int[] {60_000, 600_000}) {
      print("%d images, in a long fit:", rows);
      sampleMemory(classifier, images(spark, rows, 28 * 28));
    }
  }

  /** A fit never waits for its listener, so this one has no end until the last sample is taken. */
  private static void sampleMemory(NeuralNetClassifier classifier, Dataset<Row> data) {
    Queue<Integer> due = new ArrayDeque<>(SAMPLED_STEPS);
    try {
      classifier
          .setEpochs(1_000_000)
          .setProgressListener(
              progress -> {
                if (progress.step() >= due.element()) {
                  LocalCluster.executors().forEach(one -> printMemory(progress.step(), one));
                  due.remove();
                }
                if (due.isEmpty()) {
                  throw new CancellationException("all samples are taken");
                }
              })
          .fit(data);
    } catch (CancellationException e) {
      if (!due.isEmpty()) {
        throw e;
      }
    }
  }

  /** Rows a second on one executor and on two, in turn, with the same batches of 128 in all. */
  private static void scaling(SparkSession spark) {
    Dataset<Row> data = images(spark, 128 * (SETTLING_STEPS + TIMED_STEPS), 3 * 32 * 32);
    NeuralNetClassifier classifier =
        classifier()
            .setNetFile(
                System.getProperty("cortado.root")
                    + "/integration-tests/bench/nets/resnet20.prototxt")
            .setBatchSize(128);
    // A warm-up, or the compilers of three JVMs would slow two executors down, but not one.
    classifier.setEpochs(2).fit(data);
    classifier.setEpochs(1);
    for (int pair = 0; pair < 5; pair++) {
      double one = stepMillis(classifier.setNumWorkers(1), data, SETTLING_STEPS);
      double two = stepMillis(classifier.setNumWorkers(2), data, SETTLING_STEPS);
      print("%.2f  one executor %.0f, two %.0f images/s", one / two, 128e3 / one, 128e3 / two);
    }
  }

  /** Texts a second on one executor and on two, in turn, with 32 texts for each worker. */
  private static void tuning(SparkSession spark) {
    String words =
        "transform(sequence(0, 127), i -> lower(conv(pmod(xxhash64(id, i), 46656), 10, 36)))";
    Dataset<Row> data =
        spark
            .range(0, 640, 1, 2)
            .selectExpr("concat_ws(' ', " + words + ") as features", "id % 4 as label");
    NeuralNetClassifier classifier =
        new NeuralNetClassifier()
            .setBaseModel("sentence-transformers/all-MiniLM-L6-v2")
            .setDevice("cpu")
            .setMaxTokens(128)
            .setValidationFraction(0)
            .setMaxSteps(6);
    // The first two fits only warm the JVMs up: the exchange's code, and then the model's.
    classifier()
        .setNet(perceptron(1000, 4000))
        .setBatchSize(2)
        .setEpochs(1)
        .fit(images(spark, 200, 1000));
    classifier.setNumWorkers(2).setBatchSize(64).fit(data);
    for (int pair = 0; pair < 2; pair++) {
      double one = 32e3 / stepMillis(classifier.setNumWorkers(1).setBatchSize(32), data, 2);
      double two = 64e3 / stepMillis(classifier.setNumWorkers(2).setBatchSize(64), data, 2);
      print("%.2f  one executor %.1f, two %.1f texts/s", two / one, one, two);
    }
  }

  /** What aggregating costs for a small and a large model, with a row for each worker. */
  private static void exchange(SparkSession spark) {
    for (int width : new int[] {10, 4000}) {
      NeuralNetClassifier classifier =
          classifier()
              .setNet(perceptron(1000, width))
              .setBatchSize(2)
              .setEpochs(1)
              .setLocalSteps(1);
      for (String way : List.of("driver", "peers", "driver bf16", "peers bf16", "rounds")) {
        boolean rounds = way.equals("rounds");
        int steps = rounds ? 15 : width == 10 ? 4000 : 100;
        classifier
            .setAggregation(rounds ? way : "sync")
            .setGradientExchange(way.startsWith("peers") ? "peers" : "driver")
            .setGradientPrecision(way.endsWith("bf16") ? "bf16" : "float32");
        // The first fit only warms the JVMs up.
        classifier.fit(images(spark, steps, 1000));
        TrainingSummary summary = classifier.fit(images(spark, 2 * steps, 1000)).summary();
        print(
            "%d parameters, %s: exchange %.2f ms, compute %.2f ms a step",
            1011 * width + 10,
            way,
            1e3 * summary.exchangeSeconds() / steps,
            1e3 * summary.computeSeconds() / steps);
      }
    }
  }

  /** Returns the mean time of a step, once the net is planned and the job's start is compiled. */
  private static double stepMillis(
      NeuralNetClassifier classifier, Dataset<Row> data, int settling) {
    List<Long> ends = new ArrayList<>();
    TrainingSummary summary =
        classifier.setProgressListener(progress -> ends.add(System.nanoTime())).fit(data).summary();
    print("      %d worker(s): %s", summary.numWorkers(), split(summary));
    long nanos = ends.get(ends.size() - 1) - ends.get(settling - 1);
    return (double) nanos / 1e6 / (ends.size() - settling);
  }

  static NetBuilder perceptron(int inputs, int width) {
    var net = new NetBuilder();
    net.input("x", inputs).dense(width).relu().dense(10);
    return net;
  }

  static NeuralNetClassifier classifier() {
    return new NeuralNetClassifier()
        .setDevice("cpu")
        .setNumWorkers(2)
        .setSolver("sgd")
        .setLearningRate(1e-3);
  }

  /** Seeded noise, which no compression makes smaller, as images of 256 grey levels. */
  static Dataset<Row> images(SparkSession spark, int count, int pixels) {
    var schema = new StructType().add("features", SQLDataTypes.VectorType()).add("label", "long");
    return spark
        .range(0, count, 1, 1 + count / 15_000)
        .map(
            (MapFunction<Long, Row>)
                id -> {
                  var random = new SplittableRandom(id);
                  double[] image = new double[pixels];
                  Arrays.setAll(image, i -> random.nextInt(256) / 255.0);
                  return RowFactory.create(Vectors.dense(image), id % 10);
                },
            Encoders.row(schema));
  }

  @SuppressWarnings("BanJNDI") // The address is that of an executor which this program started.
  private static void printMemory(long step, ProcessHandle executor) {
    try {
      VirtualMachine jvm = VirtualMachine.attach(String.valueOf(executor.pid()));
      var address = new JMXServiceURL(jvm.startLocalManagementAgent());
      jvm.detach();
      try (JMXConnector connector = JMXConnectorFactory.connect(address)) {
        MemoryMXBean memory =
            ManagementFactory.newPlatformMXBeanProxy(
                connector.getMBeanServerConnection(),
                ManagementFactory.MEMORY_MXBEAN_NAME,
                MemoryMXBean.class);
        memory.gc();
        long residentKib =
            Files.readAllLines(Path.of("/proc/" + executor.pid() + "/smaps_rollup")).stream()
                .filter(line -> line.startsWith("Anonymous:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
        print(
            "  step %d: live heap %d MiB, native %d MiB",
            step,
            memory.getHeapMemoryUsage().getUsed() >> 20,
            (residentKib >> 10) - LocalCluster.HEAP_MIB);
      }
    } catch (IOException | AttachNotSupportedException e) {
      throw new IllegalStateException("cannot measure an executor", e);
    }
  }

  private static String split(TrainingSummary summary) {
    return String.format(
        Locale.ROOT,
        "feed %.1f, compute %.1f, exchange %.1f s",
        summary.feedSeconds(),
        summary.computeSeconds(),
        summary.exchangeSeconds());
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation's library is not a dependency.
  static void print(String format, Object... values) {
    System.out.println(String.format(Locale.ROOT, format, values));
  }
}
