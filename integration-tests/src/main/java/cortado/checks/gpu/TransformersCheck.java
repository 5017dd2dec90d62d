package cortado.checks.gpu;

import cortado.ml.NetModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.ml.NeuralNetSetters;
import cortado.runtime.format.huggingface.TinyModels;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/** Tiny Hugging Face models embed as on {@code cpu}, and each kind of fit moves them as it does. */
final class TransformersCheck implements Check {
  @Override
  public void run(CheckContext context, CheckReport report) {
    Dataset<Row> texts = texts(context);
    for (String type : TinyModels.TYPES) {
      String folder = TinyModels.writeSentenceModel(context.scratch().resolve(type), type);
      compareEmbeddings(type, new NeuralNetEmbedder().setBaseModel(folder), texts, context, report);
    }
    // Its dropout has to draw the same numbers on both devices.
    String bert = context.scratch().resolve("bert").toString();
    for (int rank : new int[] {0, 2}) {
      var classifier =
          new NeuralNetClassifier().setBaseModel(bert).setFeaturesCol("text").setLoraRank(rank);
      compareFits(
          rank == 0 ? "all weights" : "LoRA",
          classifier,
          stage -> stage.fit(texts),
          context,
          report);
    }
    var embedder = new NeuralNetEmbedder().setBaseModel(bert).setTextPairCol("other");
    compareFits("pairs", embedder, stage -> stage.fit(texts), context, report);

    checkTensorCores(texts, context, report);

    Path models = context.home().resolve("tiny-images");
    Dataset<Row> images =
        context
            .spark()
            .read()
            .format("binaryFile")
            .load(models + "/pictures")
            .selectExpr("content", "length % 2 as label");
    for (String type : List.of("vit", "dinov2", "resnet")) {
      var stage = new NeuralNetEmbedder().setBaseModel(models + "/" + type).setInputCol("content");
      compareEmbeddings(type, stage, images, context, report);
    }
    var classifier =
        new NeuralNetClassifier().setBaseModel(models + "/vit").setFeaturesCol("content");
    compareFits("ViT", classifier, stage -> stage.fit(images), context, report);
  }

  /**
   * Only heads of 32 or 64 reach the attention for tensor cores. MPNet adds a bias to its scores.
   */
  private static void checkTensorCores(
      Dataset<Row> texts, CheckContext context, CheckReport report) {
    for (String type : context.full() ? List.of("bert", "mpnet") : List.of("bert")) {
      String folder =
          TinyModels.writeWide(
              context.scratch().resolve("wide-" + type), type, type.equals("bert") ? 2 : 1);
      for (PrecisionCase precision :
          context.full() ? List.of(PrecisionCase.values()) : List.of(PrecisionCase.BF16)) {
        String name = "wide " + type + " in " + precision;
        Dataset<Row> rows = texts.limit(context.size(150, 4));
        var embedder =
            new NeuralNetEmbedder().setBaseModel(folder).setPrecision(precision.toString());
        compareEmbeddings(name, embedder, rows, context, report);
        var classifier =
            new NeuralNetClassifier()
                .setBaseModel(folder)
                .setFeaturesCol("text")
                .setPrecision(precision.toString());
        compareFits(name, classifier, stage -> stage.fit(rows), context, report);
      }
    }
  }

  /** The models have three times the dense layers of the other checks' nets. */
  private static double tolerance(String precision) {
    return 3 * PrecisionCase.valueOf(precision.toUpperCase(Locale.ROOT)).tolerance();
  }

  /** Texts of 0 to 22 words, in an order that differs in each. */
  private static Dataset<Row> texts(CheckContext context) {
    String words = "array('" + String.join("', '", TinyModels.WORDS) + "')";
    String text =
        "array_join(transform(array_repeat(0, int(id * %d %% 23)), (x, i) -> %s[int((id + i * i) %%"
            + " 30)]), ' ')";
    return context
        .spark()
        .range(0, context.size(150, 12), 1, 2)
        .selectExpr(
            text.formatted(7, words) + " as text",
            text.formatted(5, words) + " as other",
            "id % 3 as label");
  }

  private static void compareEmbeddings(
      String name,
      NeuralNetEmbedder embedder,
      Dataset<Row> rows,
      CheckContext context,
      CheckReport report) {
    NeuralNetEmbeddingModel model = embedder.pretrained();
    String precision = model.getPrecision();
    double[] onCpu = embeddings(model.setDevice("cpu").setPrecision("fp32"), rows);
    report.expectAtMost(
        name + " embeddings against cpu",
        RelativeError.of(
            embeddings(model.setDevice(context.device()).setPrecision(precision), rows), onCpu),
        tolerance(precision));
  }

  private static double[] embeddings(NeuralNetEmbeddingModel model, Dataset<Row> rows) {
    return model.transform(rows).select("embedding").collectAsList().stream()
        .flatMapToDouble(row -> DoubleStream.of(row.<Vector>getAs(0).toArray()))
        .toArray();
  }

  /** Adam would magnify the rounding of a gradient near 0, so these fits take SGD. */
  private static <E extends NeuralNetSetters<E>> void compareFits(
      String name,
      E stage,
      Function<E, NetModel<?>> fit,
      CheckContext context,
      CheckReport report) {
    stage.setSolver("sgd").setLearningRate(0.1).setBatchSize(context.size(64, 8)).setEpochs(2);
    double tolerance = tolerance(stage.getPrecision());
    NetModel<?> model = fit.apply(stage.setDevice(context.device()));
    NetModel<?> onCpu = fit.apply(stage.setDevice("cpu").setPrecision("fp32"));
    report.expectSameFit("a fit of " + name + " against cpu", model, onCpu, tolerance);
  }
}
