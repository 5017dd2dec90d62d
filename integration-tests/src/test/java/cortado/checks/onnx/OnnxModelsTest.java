package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.checks.support.LoadedNet;
import cortado.checks.support.LocalSpark;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.ml.NeuralNet;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetModel;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whole models as PyTorch, transformers, tf2onnx and skl2onnx export them. */
@Tag("slow")
@Timeout(300)
class OnnxModelsTest extends LocalSpark {

  @TempDir Path folder;

  static List<GeneratedModel> models() {
    return GeneratedModel.all();
  }

  /**
   * An export that has folded weights together takes another step, and so does Keras's one LSTM
   * bias.
   */
  static Stream<GeneratedModel> unfolded() {
    return models().stream()
        .filter(
            model ->
                Files.exists(model.folder().resolve("step.safetensors"))
                    && !model.notes().path("folded").asBoolean())
        .filter(model -> !model.toString().startsWith("keras-lstm"));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("models")
  void transformGivesTheLibrarysOutputsAlsoAfterSavingAndExporting(GeneratedModel model)
      throws IOException {
    Map<String, Literal> rows = model.tensors("rows");
    NeuralNetModel imported = pretrained(model, model.file());
    double difference = assertScores(model, imported, rows);
    System.out.printf(Locale.ROOT, "%s: transform differs by at most %.1e%n", model, difference);

    imported.save(folder + "/saved");
    NeuralNetModel.load(folder + "/saved").saveOnnx(folder + "/again.onnx");
    NeuralNetModel again = pretrained(model, folder + "/again.onnx");
    assertScores(model, again, rows);
    assertThat(again.weights()).containsOnlyKeys(imported.weights().keySet());
    assertOnnxRuntimeAgrees(model, folder.resolve("again.onnx"), rows);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("unfolded")
  void aStepOfGradientDescentIsTheLibrarysOwn(GeneratedModel model) {
    Map<String, Literal> rows = model.tensors("rows");
    Map<String, Literal> step = model.tensors("step");
    TrainedNet net = model.read();
    Graph graph = net.spec().graph(Phase.TEST);
    Edge output = graph.blob(model.names("outputs").get(0), "the test");
    var goal =
        new Goal(List.of(output), List.of(), false, Goal.Gradients.PARAMETERS, List.of(output));
    Map<String, Shape> shapes = Blueprint.declaredShapes(graph, goal);
    shapes.put(
        Goal.seedOf(output), new Blueprint(graph, Goal.inference(List.of(output))).shape(output));
    var training = new Blueprint(graph, goal, shapes);
    float[] weights = training.parameters().initial(net.weights(), 0);
    try (var loaded =
        new LoadedNet(System.getProperty("cortado.device", "cpu"), training, net.weights())) {
      for (int row = 0; row < GeneratedModel.ROWS; row++) {
        Map<String, Literal> inputs = model.inputs(rows, row);
        inputs.put(Goal.seedOf(output), step.get("seed/" + row));
        loaded.forward(inputs);
        float[] gradient = loaded.backward();
        for (int i = 0; i < gradient.length; i++) {
          weights[i] -= (float) (step.get("rate").get(0) * gradient[i]);
        }
      }
    }
    double largest = 0;
    try (var stepped =
        new LoadedNet(
            "cpu",
            Blueprints.scoring(net.spec(), List.of(output.name())),
            training.parameters().weights("stepped", weights))) {
      for (int row = 0; row < GeneratedModel.ROWS; row++) {
        largest =
            Math.max(
                largest,
                difference(
                    stepped.forward(model.inputs(rows, row)).get(output.name()).floats(),
                    step.get("stepped/" + row)));
      }
    }
    System.out.printf(Locale.ROOT, "%s: after a step it differs by at most %.1e%n", model, largest);
    assertThat(largest).isLessThanOrEqualTo(model.tolerance());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"hf-bert/script", "hf-distilbert/dynamo", "lstm/script", "textcnn/dynamo"})
  void aTextClassifierTakesANewHeadAndLearnsFromRowsOfAnyLength(String name) throws IOException {
    // The class is which third of the vocabulary a row's tokens are from.
    Dataset<Row> rows =
        spark
            .range(0, 240, 1, 2)
            .selectExpr(
                "transform(sequence(0, 3 + int(id % 7)), i -> 3 + 9 * (id % 4) + pmod(hash(id, i),"
                    + " 9)) as features",
                "id % 4 as label");
    NeuralNetClassificationModel model =
        new NeuralNetClassifier()
            .setDevice("cpu")
            .setNetFile(Fixtures.generated("models").resolve(name + ".onnx").toString())
            .setNewHead(true)
            .setLearningRate(0.01)
            .setBatchSize(24)
            .setEpochs(8)
            .fit(rows);
    assertThat(model.numClasses()).isEqualTo(4);
    model.save(folder + "/saved");
    assertThat(
            NeuralNetClassificationModel.load(folder + "/saved")
                .evaluate(rows)
                .metrics()
                .get("accuracy"))
        .isGreaterThan(0.95);
    model.saveOnnx(folder + "/tuned.onnx");
    assertThat(
            new NeuralNetClassifier()
                .setDevice("cpu")
                .setNetFile(folder + "/tuned.onnx")
                .pretrained()
                .transform(rows)
                .select("prediction")
                .collectAsList())
        .isEqualTo(model.transform(rows).select("prediction").collectAsList());
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sklearn-binary",
        "sklearn-binary-strings-zipmap",
        "sklearn-multiclass",
        "sklearn-multiclass-strings-zipmap"
      })
  void aClassifierGivesScikitLearnsProbabilities(String name) {
    var model = new GeneratedModel(Fixtures.generated("models").resolve(name), "skl2onnx");
    Map<String, Literal> rows = model.tensors("rows");
    var classifier =
        new NeuralNetClassifier().setDevice("cpu").setNetFile(model.file()).pretrained();
    for (int row = 0; row < GeneratedModel.ROWS; row++) {
      Literal x = rows.get("X/" + row);
      Vector got =
          classifier.predictProbability(
              Vectors.dense(IntStream.range(0, x.shape().count()).mapToDouble(x::get).toArray()));
      assertThat(
              difference(
                  Blob.of(Shape.of(got.size()), got::apply).values(),
                  rows.get(model.names("outputs").get(1) + "/" + row)))
          .isLessThan(Engines.TOLERANCE);
    }
  }

  private static NeuralNetModel pretrained(GeneratedModel model, String file) {
    var estimator = new NeuralNet().setNetFile(file).setDevice("cpu");
    model.names("inputs").forEach(name -> estimator.setInput(name, name));
    NeuralNetModel pretrained = estimator.pretrained();
    model.names("outputs").forEach(name -> pretrained.setOutput(name, name));
    return pretrained;
  }

  private static double assertScores(
      GeneratedModel model, NeuralNetModel stage, Map<String, Literal> rows) {
    var schema = new StructType();
    for (String name : model.names("inputs")) {
      schema = schema.add(name, DataTypes.createArrayType(DataTypes.FloatType));
    }
    List<Row> given =
        IntStream.range(0, GeneratedModel.ROWS)
            .mapToObj(
                row ->
                    RowFactory.create(
                        model.names("inputs").stream()
                            .map(name -> rows.get(name + "/" + row).floats())
                            .toArray()))
            .toList();
    // Coalescing keeps Catalyst from scoring the rows one by one on the driver.
    List<Row> scored =
        stage.transform(spark.createDataFrame(given, schema).coalesce(1)).collectAsList();
    double largest = 0;
    for (int row = 0; row < GeneratedModel.ROWS; row++) {
      for (String name : model.names("outputs")) {
        double[] values = scored.get(row).<Vector>getAs(name).toArray();
        largest =
            Math.max(
                largest,
                difference(
                    Blob.of(Shape.of(values.length), i -> values[i]).values(),
                    rows.get(name + "/" + row)));
      }
    }
    assertThat(largest).isLessThanOrEqualTo(model.tolerance());
    return largest;
  }

  /** Feeds each row three times over, unless the export takes only one. */
  private static void assertOnnxRuntimeAgrees(
      GeneratedModel model, Path file, Map<String, Literal> rows) {
    boolean free =
        Ports.hasFreeBatch(OnnxFile.read(Storage.LOCAL, file.toString()).getGraph().getInput(0));
    assertThat(free || model.notes().path("batch").asInt() == 1).as("a free batch").isTrue();
    System.out.println(
        model + (free ? " exports with a free batch" : " exports with a batch of one"));
    UnaryOperator<Literal> repeated =
        one ->
            Literal.of(
                one.type(),
                one.shape().with(0, free ? 3 : 1),
                i -> one.get(i % one.shape().count()));
    List<Map<String, Literal>> batches = List.of(model.inputs(rows, 0), model.inputs(rows, 1));
    batches.forEach(inputs -> inputs.replaceAll((name, one) -> repeated.apply(one)));
    List<Map<String, Blob>> results = Engines.onnxRuntime(file, batches);
    for (int row = 0; row < batches.size(); row++) {
      int at = row;
      results
          .get(row)
          .forEach(
              (name, got) ->
                  assertThat(difference(got.values(), repeated.apply(rows.get(name + "/" + at))))
                      .isLessThanOrEqualTo(model.tolerance()));
    }
  }

  private static double difference(float[] got, Literal expected) {
    assertThat(got.length).isEqualTo(expected.shape().count());
    return IntStream.range(0, got.length)
        .mapToDouble(i -> Math.abs(got[i] - expected.get(i)))
        .max()
        .orElseThrow();
  }
}
