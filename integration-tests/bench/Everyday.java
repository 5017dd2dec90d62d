import cortado.examples.FashionConvNet;
import cortado.ml.AccuracyEvaluator;
import cortado.ml.NeuralNetClassifier;
import dev.ludovic.netlib.blas.NativeBLAS;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.function.IntFunction;
import org.apache.spark.SparkConf;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.classification.MultilayerPerceptronClassifier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** The benchmarks of everyday use. The script {@code everyday} beside this file runs them. */
final class Everyday {
  private static final double GOAL = 0.80;
  private static final int ROUNDS = 5;
  private static final int REPEATS = 12;
  private static final double SECONDS = 4;

  private final Dataset<Row> train;
  private final Dataset<Row> test;

  private Everyday(SparkSession spark, Path folder) throws IOException {
    train = FashionConvNet.read(spark, folder, "train").cache();
    test = FashionConvNet.read(spark, folder, "t10k").cache();
    System.out.printf("%d training and %d test images, cached%n", train.count(), test.count());
  }

  public static void main(String[] args) throws IOException {
    SparkConf conf =
        new SparkConf().setIfMissing("spark.master", "local[*]").set("spark.ui.enabled", "false");
    int[] ladder = Arrays.stream(args).skip(2).mapToInt(Integer::parseInt).toArray();
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      if (args[1].equals("categories")) {
        categories(spark);
        return;
      }
      var bench = new Everyday(spark, Path.of(args[0]));
      switch (args[1]) {
        case "default" -> bench.fit("no settings", new NeuralNetClassifier());
        case "cortado" -> bench.climb("Cortado, steps", Everyday::cortado, ladder);
        case "mllib" -> bench.climb("MLlib, iterations", Everyday::mllib, ladder);
        case "score" -> bench.score();
        default -> throw new IllegalArgumentException("unknown benchmark " + args[1]);
      }
    }
  }

  private static Estimator<?> cortado(int steps) {
    return new NeuralNetClassifier().setHiddenLayers(512, 256).setMaxSteps(steps);
  }

  /** Refuses to run on the BLAS in Java, which would flatter Cortado. */
  private static Estimator<?> mllib(int iterations) {
    String blas = NativeBLAS.getInstance().getClass().getSimpleName();
    try (var maps = Files.lines(Path.of("/proc/self/maps"))) {
      String library =
          maps.filter(
                  line -> line.contains("blas") && !line.contains("netlib") && line.contains(".so"))
              .findFirst()
              .orElseThrow();
      System.out.println("BLAS: " + blas + " on " + library.substring(library.indexOf('/')));
    } catch (IOException e) {
      throw new IllegalStateException("cannot tell which BLAS is loaded", e);
    }
    return new MultilayerPerceptronClassifier()
        .setLayers(new int[] {784, 512, 256, 10})
        .setMaxIter(iterations)
        .setSeed(0);
  }

  /** Each fit starts afresh, after one on a few rows that warms the JVM up. */
  private void climb(String name, IntFunction<Estimator<?>> estimator, int[] ladder) {
    estimator.apply(1).fit(train.limit(2000));
    for (int length : ladder) {
      if (fit(name + " " + length, estimator.apply(length)) >= GOAL) {
        return;
      }
    }
  }

  private double fit(String name, Estimator<?> estimator) {
    long start = System.nanoTime();
    Transformer model = estimator.fit(train);
    double seconds = since(start);
    double accuracy = new AccuracyEvaluator().evaluate(model.transform(test));
    System.out.printf("%s: fit %.1f s, test accuracy %.4f%n", name, seconds, accuracy);
    return accuracy;
  }

  /**
   * The first round of each warms it up. Spark's start of a job weighs on the faster side alone, so
   * Cortado is timed again in a job about as long as MLlib's, which reads the rows many times over.
   */
  private void score() {
    Transformer ours = cortado(1).fit(train.limit(500));
    Transformer theirs = mllib(1).fit(train.limit(500));
    Dataset<Row> repeated =
        Collections.nCopies(REPEATS, train).stream().reduce(Dataset::union).orElseThrow();
    for (int round = 0; round <= ROUNDS; round++) {
      double brief = rowsPerSecond(ours, train);
      double lasting = rowsPerSecond(ours, repeated);
      double slow = rowsPerSecond(theirs, train);
      System.out.printf(
          "round %d: MLlib %.0f rows/s; Cortado %.0f (%.1f times), and in a long job %.0f (%.1f)%n",
          round, slow, brief, brief / slow, lasting, lasting / slow);
    }
  }

  /**
   * The cost of a row with few and with many categories, at the default batch and at a fixed one.
   */
  private static void categories(SparkSession spark) {
    for (int round = 0; round <= ROUNDS; round++) {
      double[] few = categorySpeeds(spark, 10);
      double[] many = categorySpeeds(spark, 100_000);
      System.out.printf(
          "round %d: 100,000 categories against 10: fit %.2f, with batchSize 64 %.2f, transform"
              + " %.2f%n",
          round, many[0] / few[0], many[1] / few[1], many[2] / few[2]);
    }
  }

  private static double[] categorySpeeds(SparkSession spark, int count) {
    Dataset<Row> rows =
        spark
            .range(0, 200_000, 1, 2)
            .selectExpr(
                "concat('shop ', id % " + count + ") as shop",
                "array(sin(id), cos(id)) as features",
                "id % 2 as label")
            .cache();
    long total = rows.count();
    var estimator = new NeuralNetClassifier().setCategoricalCols("shop").setEpochs(5);
    long start = System.nanoTime();
    Transformer model = estimator.fit(rows);
    double fit = total / since(start);
    start = System.nanoTime();
    estimator.setBatchSize(64).fit(rows);
    return new double[] {fit, total / since(start), rowsPerSecond(model, rows)};
  }

  /** Scores the rows again and again for some seconds. */
  private static double rowsPerSecond(Transformer model, Dataset<Row> rows) {
    long count = rows.count();
    long start = System.nanoTime();
    int passes = 0;
    for (; since(start) < SECONDS; passes++) {
      model
          .transform(rows)
          .select("rawPrediction", "probability", "prediction")
          .write()
          .format("noop")
          .mode("append")
          .save();
    }
    return passes * count / since(start);
  }

  private static double since(long start) {
    return (System.nanoTime() - start) / 1e9;
  }
}
