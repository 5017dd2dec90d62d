import cortado.examples.FashionConvNet;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingProgress;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Times what a fit does before its first step. The script {@code preparation} runs it. */
final class Preparation {
  private static final int ROUNDS = 3;
  private static final int IMAGES = 60_000;
  private static final int TABLE_ROWS = 500_000;

  /** A moment by the clock, and by the processor time of all threads. */
  private record Moment(long nanos, Duration processor) {
    static Moment now() {
      return new Moment(
          System.nanoTime(), ProcessHandle.current().info().totalCpuDuration().orElseThrow());
    }
  }

  private Preparation() {}

  /** Takes Fashion-MNIST's folder, and then the cases. */
  public static void main(String[] args) throws IOException {
    SparkConf conf =
        new SparkConf().setIfMissing("spark.master", "local[*]").set("spark.ui.enabled", "false");
    try (SparkSession spark = SparkSession.builder().config(conf).getOrCreate()) {
      for (String name : List.of(args).subList(1, args.length)) {
        if (name.equals("table")) {
          compare(name, TABLE_ROWS, rows -> table(spark, rows), Preparation::forTable);
        } else {
          Dataset<Row> images = FashionConvNet.read(spark, Path.of(args[0]), "train");
          compare(
              name,
              IMAGES,
              rows -> rows == IMAGES ? images : images.sample((double) rows / IMAGES, 0),
              switch (name) {
                case "vectors" -> NeuralNetClassifier::new;
                case "net" -> Preparation::withOwnNet;
                default -> throw new IllegalArgumentException("unknown case " + name);
              });
        }
      }
    }
  }

  private static NeuralNetClassifier withOwnNet() {
    var net = new NetBuilder();
    net.input("image", 784).dense(128).relu().dense(10);
    return new NeuralNetClassifier().setNet(net);
  }

  private static NeuralNetClassifier forTable() {
    return new NeuralNetClassifier()
        .setFeaturesCols("age", "hours", "price", "gain", "score", "shop", "city", "plan", "member")
        .setLabelCol("outcome");
  }

  /** Numbers with skew and gaps, categories of 3 to 2,000 values, and a label of text. */
  private static Dataset<Row> table(SparkSession spark, int rows) {
    return spark
        .range(rows)
        .selectExpr(
            "18 + pmod(hash(id, 1), 60) as age",
            "pmod(hash(id, 2), 80) as hours",
            "exp(3 + sin(id)) as price",
            "if(id % 7 = 0, null, pmod(hash(id, 3), 5000) / 4) as gain",
            "cos(3 * id) as score",
            "concat('shop ', pmod(hash(id, 4), 2000)) as shop",
            "concat('city ', pmod(hash(id, 5), 40)) as city",
            "concat('plan ', id % 3) as plan",
            "id % 5 = 0 as member",
            "if(sin(id) + cos(3 * id) > 0, 'yes', 'no') as outcome");
  }

  /** The first round warms the JVM up. */
  private static void compare(
      String name, int most, IntFunction<Dataset<Row>> rows, Supplier<NeuralNetClassifier> stage) {
    double[] medians = new double[2];
    for (int size = 1; size >= 0; size--) {
      Dataset<Row> cached = rows.apply(size == 0 ? most / 10 : most).cache();
      long count = cached.count();
      double[] seconds = new double[ROUNDS + 1];
      Arrays.setAll(seconds, round -> untilFirstStep(name + ", " + count, stage.get(), cached));
      Arrays.sort(seconds, 1, seconds.length);
      medians[size] = seconds[1 + ROUNDS / 2];
      cached.unpersist(true);
    }
    System.out.printf(
        "%s: medians %.2f s and %.2f s; ten times the rows take %.1f times as long%n",
        name, medians[0], medians[1], medians[1] / medians[0]);
  }

  /** The first loss shows whether two builds train on the same rows. */
  private static double untilFirstStep(String name, NeuralNetClassifier stage, Dataset<Row> rows) {
    double[] seconds = new double[1];
    var enough = new CancellationException("the first step is done");
    Moment start = Moment.now();
    Consumer<TrainingProgress> listener =
        progress -> {
          Moment end = Moment.now();
          seconds[0] = (end.nanos - start.nanos) / 1e9;
          System.out.printf(
              "%s rows: %.2f s, %.2f s of processor time, first loss %.7f%n",
              name,
              seconds[0],
              end.processor.minus(start.processor).toMillis() / 1e3,
              progress.loss());
          throw enough;
        };
    try {
      stage.setDevice("cpu").setSeed(1).setMaxSteps(2).setProgressListener(listener).fit(rows);
    } catch (CancellationException e) {
      if (!enough.equals(e)) {
        throw e;
      }
    }
    return seconds[0];
  }
}
