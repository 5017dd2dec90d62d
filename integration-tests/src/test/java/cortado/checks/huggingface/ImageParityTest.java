package cortado.checks.huggingface;

import static cortado.checks.support.Fixtures.TINY_IMAGES;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.checks.support.LoadedNet;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.ml.internal.images.ImageRecipe;
import cortado.ml.internal.images.Picture;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.MappedFile;
import cortado.runtime.Storage;
import cortado.runtime.data.Inputs;
import cortado.runtime.format.export.ModelParts;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.huggingface.BaseModel;
import cortado.runtime.format.huggingface.HuggingFaceNet;
import cortado.runtime.format.huggingface.HuggingFaceWriter;
import cortado.runtime.format.huggingface.vision.PixelInput;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.hub.Hub;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Image models against what {@code image_models.py} has recorded of {@code transformers}. */
class ImageParityTest {

  @TempDir Path folder;

  static Stream<String> tiny() {
    return Stream.of(
        "vit",
        "vit-padded",
        "dinov2",
        "dinov2-swiglu",
        "resnet",
        "resnet-basic",
        "resnet-downsampling");
  }

  static Stream<Arguments> tinyOnEachDevice() {
    return tiny()
        .flatMap(name -> TestDevices.names().stream().map(device -> Arguments.of(name, device)));
  }

  private static BaseModel open(Path folder) {
    return BaseModel.open(Storage.LOCAL, folder.toString(), folder.getFileName().toString());
  }

  private static Map<String, Blob> expected(Path folder) {
    return Safetensors.read(folder.resolve("expected.safetensors"));
  }

  private static Map<String, Blob> fed(Blob pixels) {
    return Map.of(PixelInput.NAME, pixels);
  }

  /** Returns the model's input for each file of a folder. */
  private static Blob prepared(TrainedNet net, Path pictures) throws IOException {
    Blueprint scoring = Blueprints.scoring(net.spec(), List.of());
    Inputs.ImageInput input = Inputs.image(scoring, PixelInput.NAME);
    var recipe =
        ImageRecipe.of(input, Inputs.processing(scoring, PixelInput.NAME).orElseThrow(), true);
    String[] files = Stream.of(pictures.toFile().list()).sorted().toArray(String[]::new);
    Blob pixels =
        Blob.zeros(Shape.of(files.length, input.channels(), input.height(), input.width()));
    int size = pixels.shape().count(1, 4);
    for (int i = 0; i < files.length; i++) {
      Picture picture = Picture.decode(Files.readAllBytes(pictures.resolve(files[i])));
      recipe.prepare(picture, FloatBuffer.wrap(pixels.values()).slice(i * size, size));
    }
    return pixels;
  }

  /** One level is at least 1/255, so only the rounding of floats may differ. */
  private static void assertSamePixels(Blob got, Blob expected) {
    assertThat(Engines.assertAgree(fed(got), fed(expected))).isLessThan(1e-6);
  }

  private static double assertScores(String device, TrainedNet net, Blob pixels, Blob expected) {
    return Engines.assertAgree(
        Engines.cortado(device, net, fed(pixels)), Map.of("result", expected));
  }

  @ParameterizedTest
  @MethodSource("tiny")
  void filesBecomeThePixelsOfTheImageProcessor(String name) throws IOException {
    Blob pixels =
        prepared(open(TINY_IMAGES.resolve(name)).embedder(), TINY_IMAGES.resolve("pictures"));
    assertSamePixels(pixels, expected(TINY_IMAGES.resolve(name)).get("pixels"));
  }

  @ParameterizedTest
  @MethodSource("tinyOnEachDevice")
  void scoresAndAStepAreThoseOfTransformers(String name, String device) {
    BaseModel model = open(TINY_IMAGES.resolve(name));
    Map<String, Blob> expected = expected(TINY_IMAGES.resolve(name));
    Blob pixels = expected.get("pixels");
    assertScores(device, model.embedder(), pixels, expected.get("embedding"));
    TrainedNet net = model.withOwnHead();
    assertScores(device, net, pixels, expected.get("logits"));

    Map<String, Blob> stepped =
        HuggingFaceWriter.tensors(stepped(device, net, pixels, expected.get("seed")));
    int compared = 0;
    try (var file = MappedFile.open(name, TINY_IMAGES.resolve(name + "/stepped.safetensors"))) {
      for (var tensor : Safetensors.list(file).entrySet()) {
        if (!tensor.getKey().endsWith("num_batches_tracked")) {
          Blob theirs = Blob.offHeap(tensor.getValue().shape(), tensor.getValue()::writeTo);
          assertThat(stepped.get(tensor.getKey()).values())
              .as(tensor.getKey())
              .containsExactly(theirs.values(), within(1e-4f));
          compared++;
        }
      }
    }
    assertThat(stepped).hasSize(compared);
  }

  /** Takes one step down the gradient of sum(logits x seed), which also moves batch norm's sums. */
  private static TrainedNet stepped(String device, TrainedNet net, Blob pixels, Blob seed) {
    Graph graph = net.spec().graph(Phase.TRAIN);
    Edge logits = graph.blob(HuggingFaceNet.LOGITS, "the test");
    var goal =
        new Goal(List.of(logits), List.of(), false, Goal.Gradients.PARAMETERS, List.of(logits));
    var training =
        new Blueprint(
            graph,
            goal,
            Map.of(PixelInput.NAME, pixels.shape(), Goal.seedOf(logits), seed.shape()));
    try (var loaded = new LoadedNet(device, training, net.weights())) {
      loaded.forward(
          Map.of(
              PixelInput.NAME,
              Literal.of(pixels.values(), pixels.shape()),
              Goal.seedOf(logits),
              Literal.of(seed.values(), seed.shape())));
      float[] gradient = loaded.backward();
      float[] weights = loaded.weights();
      for (int i = 0; i < gradient.length; i++) {
        weights[i] -= gradient[i];
      }
      return net.updated(training.parameters().weights("stepped", weights));
    }
  }

  @ParameterizedTest
  @MethodSource("tiny")
  void aWrittenFolderAndAnOnnxFileScoreTheSame(String name) throws IOException {
    TrainedNet net = open(TINY_IMAGES.resolve(name)).withOwnHead();
    Map<String, Blob> expected = expected(TINY_IMAGES.resolve(name));
    HuggingFaceWriter.write(Storage.LOCAL, folder.toString(), net);
    TrainedNet again = open(folder).withOwnHead();
    assertScores(
        "cpu", again, prepared(again, TINY_IMAGES.resolve("pictures")), expected.get("logits"));
    assertExport(net, expected, "logits");
    assertExport(open(folder).embedder(), expected, "embedding");
  }

  private void assertExport(TrainedNet net, Map<String, Blob> expected, String result)
      throws IOException {
    Path file = folder.resolve("model.onnx");
    Files.write(
        file, OnnxExport.of(ModelParts.of(net), file.toString()).files().get(file.toString()));
    Engines.assertAgree(
        Engines.onnxRuntime(file, fed(expected.get("pixels"))),
        Map.of(result, expected.get(result)));
  }

  @Test
  void dropPathKeepsOrDropsABranchOfAWholeRow() throws IOException {
    TrainedNet net = edited("dinov2", "config.json", "{\"drop_path_rate\": 0.5}").embedder();
    Graph graph = net.spec().graph(Phase.TRAIN);
    String branch = "encoder.layer.0.layer_scale1";
    var goal =
        Goal.inference(
            List.of(graph.blob(branch, "the test"), graph.blob(branch + "/drop_path", "the test")));
    Blob pixels = Engines.gaussian(0, Shape.of(16, 3, 12, 16));
    var blueprint = new Blueprint(graph, goal, Map.of(PixelInput.NAME, pixels.shape()));
    Map<String, Blob> got = Engines.cortado("cpu", blueprint, net.weights(), fed(pixels));
    float[] before = got.get(branch).values();
    float[] after = got.get(branch + "/drop_path").values();
    int size = before.length / 16;
    List<Float> factors =
        IntStream.range(0, 16)
            .mapToObj(row -> Math.abs(after[row * size] / before[row * size]))
            .toList();
    assertThat(factors).containsOnly(0f, 2f);
    assertThat(IntStream.range(0, after.length))
        .allMatch(i -> after[i] == factors.get(i / size) * before[i]);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          vit    | preprocessor_config.json | {"resample": 5}                           | resample is 5
          vit    | preprocessor_config.json | {"size": 20}                              | 20 x 20 pixels
          vit    | preprocessor_config.json | {"do_pad": true}                          | do_pad
          vit    | preprocessor_config.json | {"image_std": [1, 0, 1]}                  | image_std
          vit    | preprocessor_config.json | {"image_mean": [1, 2]}                    | 3 channels
          vit    | preprocessor_config.json | {"image_processor_type": "OwnProcessor"}  | OwnProcessor
          vit    | config.json              | {"head_dim": 3}                           | head_dim
          dinov2 | preprocessor_config.json | {"do_center_crop": false}                 | one size
          dinov2 | preprocessor_config.json | {"size": {"longest_edge": 20}}            | longest_edge
          dinov2 | config.json              | {"patch_size": 14}                        | patch_size
          resnet | preprocessor_config.json | {"crop_pct": 0}                           | crop_pct
          resnet | config.json              | {"layer_type": "preactivation"}           | layer_type
          resnet | config.json              | {"depths": [1]}                           | depths
          """)
  void aSettingThatCannotBeFollowedIsNamed(String name, String file, String edit, String words) {
    assertThatThrownBy(() -> edited(name, file, edit).embedder())
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(words);
  }

  private BaseModel edited(String name, String file, String edit) throws IOException {
    for (String each : requireNonNull(TINY_IMAGES.resolve(name).toFile().list())) {
      Files.copy(TINY_IMAGES.resolve(name).resolve(each), folder.resolve(each));
    }
    var json = new ObjectMapper();
    var settings = (ObjectNode) json.readTree(folder.resolve(file).toFile());
    json.writeValue(
        folder.resolve(file).toFile(), settings.setAll((ObjectNode) json.readTree(edit)));
    return open(folder);
  }

  @Tag("slow")
  @ParameterizedTest
  @ValueSource(
      strings = {"google/vit-base-patch16-224", "facebook/dinov2-small", "microsoft/resnet-50"})
  void aPublishedModelScoresFilesAsTransformersDoes(String name) throws IOException {
    Path generated = Fixtures.huggingFace("image_models");
    Map<String, Blob> expected = expected(generated.resolve(name));
    BaseModel model = open(Hub.fromEnvironment().resolve(name).folder());
    for (String result :
        expected.containsKey("logits") ? List.of("embedding", "logits") : List.of("embedding")) {
      TrainedNet net = result.equals("logits") ? model.withOwnHead() : model.embedder();
      Blob pixels = prepared(net, generated.resolve("pictures"));
      assertSamePixels(pixels, expected.get("pixels"));
      double difference = assertScores("cpu", net, pixels, expected.get(result));
      System.out.printf(Locale.ROOT, "%s: %s differs by at most %.1e%n", name, result, difference);
    }
  }
}
