import cortado.ml.NetModel;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.ml.TrainingProgress;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;

/** Fine-tunes a base model on Banking77 with no settings. The script beside it gives the usage. */
public final class Banking77 {
  private static final String MODEL = "sentence-transformers/all-MiniLM-L6-v2";

  private Banking77() {}

  public static void main(String[] args) throws IOException {
    List<String> settings = List.of(args).subList(2, args.length);
    try (SparkSession spark =
        SparkSession.builder().master("local[*]").config("spark.ui.enabled", false).getOrCreate()) {
      Dataset<Row> train = read(spark, args[1] + "/banking77-train.csv");
      Dataset<Row> test = read(spark, args[1] + "/banking77-test.csv");
      var classifier =
          with(settings, new NeuralNetClassifier().setBaseModel(MODEL))
              .setFeaturesCol("text")
              .setLabelCol("category")
              .setProgressListener(Banking77::show);
      switch (args[0]) {
        case "full" -> classify(classifier, train, test);
        case "lora" -> classify(classifier.setLoraRank(8), train, test);
        case "frozen" -> classify(classifier.setFreezeBase(true), train, test);
        case "pairs" ->
            embed(with(settings, new NeuralNetEmbedder().setBaseModel(MODEL)), train, test);
        case "cosines" ->
            cosines(with(settings, new NeuralNetEmbedder().setBaseModel(MODEL)), test);
        default ->
            throw new IllegalArgumentException("expected full, lora, frozen, pairs or cosines");
      }
    }
  }

  /** Sets each NAME=VALUE. */
  private static <S extends Params> S with(List<String> settings, S stage) {
    for (String setting : settings) {
      String[] parts = setting.split("=", 2);
      Param<Object> param = stage.getParam(parts[0]);
      stage.set(param, param.getClass() == Param.class ? parts[1] : param.jsonDecode(parts[1]));
    }
    return stage;
  }

  private static Dataset<Row> read(SparkSession spark, String file) {
    return spark
        .read()
        .options(Map.of("header", "true", "multiLine", "true", "escape", "\""))
        .csv(file);
  }

  private static void classify(
      NeuralNetClassifier estimator, Dataset<Row> train, Dataset<Row> test) {
    long start = System.nanoTime();
    NeuralNetClassificationModel model = estimator.fit(train);
    System.out.printf("the fit took %.0f s%n", (System.nanoTime() - start) / 1e9);
    describe(model);
    System.out.printf("test accuracy %.4f%n", model.evaluate(test).metrics().get("accuracy"));
    for (String precision : List.of("fp32", "bf16", "int8")) {
      if (!precision.equals(estimator.getPrecision())) {
        double accuracy = model.setPrecision(precision).evaluate(test).metrics().get("accuracy");
        System.out.printf("scored in %s, %.4f%n", precision, accuracy);
      }
    }
  }

  /** Compares the embeddings of a tenth of the texts with those in fp32. */
  private static void cosines(NeuralNetEmbedder estimator, Dataset<Row> test) {
    NeuralNetEmbeddingModel model = estimator.setInputCol("text").pretrained();
    Dataset<Row> some = test.where("pmod(hash(text), 10) = 0");
    List<Point> exact = points(model, some);
    for (String precision : List.of("bf16", "int8")) {
      List<Point> rounded = points(model.setPrecision(precision), some);
      DoubleSummaryStatistics found =
          IntStream.range(0, exact.size())
              .mapToDouble(i -> exact.get(i).dot(rounded.get(i)))
              .summaryStatistics();
      System.out.printf(
          "%s, %d texts: mean cosine %.6f, least %.6f%n",
          precision, found.getCount(), found.getAverage(), found.getMin());
    }
  }

  private static void embed(NeuralNetEmbedder estimator, Dataset<Row> train, Dataset<Row> test) {
    System.out.printf(
        "nearest-neighbour accuracy before %.4f%n", nearest(estimator.pretrained(), train, test));
    NeuralNetEmbeddingModel model = estimator.setTextPairCol("other").fit(pairs(train));
    describe(model);
    System.out.printf("nearest-neighbour accuracy after %.4f%n", nearest(model, train, test));
  }

  /** Pairs each text with the one half way round its intent's list. */
  private static Dataset<Row> pairs(Dataset<Row> train) {
    Map<String, List<String>> intents = new LinkedHashMap<>();
    for (Row row : train.collectAsList()) {
      intents.computeIfAbsent(row.getString(1), intent -> new ArrayList<>()).add(row.getString(0));
    }
    List<Row> pairs = new ArrayList<>();
    for (List<String> texts : intents.values()) {
      for (int i = 0; i < texts.size(); i++) {
        pairs.add(
            RowFactory.create(texts.get(i), texts.get((i + texts.size() / 2) % texts.size())));
      }
    }
    return train
        .sparkSession()
        .createDataFrame(pairs, StructType.fromDDL("text string, other string"));
  }

  /** Returns the share of the test texts whose nearest training text has their intent. */
  private static double nearest(
      NeuralNetEmbeddingModel model, Dataset<Row> train, Dataset<Row> test) {
    List<Point> known = points(model, train);
    return points(model, test).stream()
        .mapToInt(
            point -> {
              double[] cosines = known.stream().mapToDouble(point::dot).toArray();
              int best = 0;
              for (int i = 1; i < cosines.length; i++) {
                best = cosines[i] > cosines[best] ? i : best;
              }
              return known.get(best).intent.equals(point.intent) ? 1 : 0;
            })
        .average()
        .orElseThrow();
  }

  private record Point(String intent, double[] unit) {
    double dot(Point other) {
      double sum = 0;
      for (int i = 0; i < unit.length; i++) {
        sum += unit[i] * other.unit[i];
      }
      return sum;
    }
  }

  private static List<Point> points(NeuralNetEmbeddingModel model, Dataset<Row> rows) {
    List<Point> points = new ArrayList<>();
    for (Row row : model.transform(rows).collectAsList()) {
      double[] values = row.<Vector>getAs("embedding").toArray();
      double length = Math.sqrt(Arrays.stream(values).map(value -> value * value).sum());
      points.add(
          new Point(
              row.getString(1), Arrays.stream(values).map(value -> value / length).toArray()));
    }
    return points;
  }

  private static void show(TrainingProgress progress) {
    if (!progress.validation().isEmpty()) {
      System.out.printf(
          "epoch %d: validation loss %.4f, accuracy %.4f, %d CPU seconds%n",
          progress.epoch(),
          progress.validation().get("loss"),
          progress.validation().get("accuracy"),
          cpuSeconds());
    }
  }

  /** The flags are those that give the peer the same settings. */
  private static void describe(NetModel<?> model) {
    System.out.printf(
        "--rate %s --batch %d --epochs %d --warmup %d%nepoch %d kept, %d CPU seconds so far%n",
        model.getLearningRate(),
        model.getBatchSize(),
        model.getEpochs(),
        model.getWarmupSteps(),
        model.summary().bestEpoch(),
        cpuSeconds());
  }

  private static long cpuSeconds() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toSeconds();
  }
}
