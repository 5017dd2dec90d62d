package cortado.checks.onnx;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.caffe.Caffemodel;
import cortado.runtime.format.caffe.NetFiles;
import cortado.runtime.format.caffe.layers.LayerTypes;
import cortado.runtime.format.export.ModelParts;
import cortado.runtime.format.export.OnnxExport;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.model.Blueprints;
import cortado.runtime.plan.Blueprint;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * ONNX Runtime gives Cortado's outputs on exported nets, at another batch size than the declared
 * one.
 */
class OnnxExportTest {
  /** Caffe has no cases for these. {@link OnnxSequencesTest} exports them. */
  private static final String IN_OTHER_TEST =
      "Attention|EmbeddingBag|GELU|LayerNorm|PositionEmbedding|Sequence.*";

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"mlp", "lenet", "alexnet-small", "resnet20"})
  void aBenchmarkNet(String name) {
    CaffeNet spec =
        CaffeNet.read(
            TestDevices.ROOT.resolve("integration-tests/bench/nets/" + name + ".prototxt"));
    Blueprint scoring = Blueprints.scoring(spec, List.of());
    ParameterTable table = scoring.parameters();
    Weights weights = table.weights(name, table.initial(Weights.NONE, 1));
    // The fillers leave biases at 0, scales at 1 and BatchNorm untrained.
    var random = new SplittableRandom(2);
    for (Node node : scoring.graph().nodes()) {
      List<Blob> blobs = weights.layers().getOrDefault(node.name(), List.of());
      for (int index = 0; index < blobs.size(); index++) {
        float[] values = blobs.get(index).values();
        double level = node.layer().type().equals("BatchNorm") ? new double[] {0, 6, 2}[index] : 0;
        for (int i = 0; i < values.length && blobs.get(index).shape().rank() == 1; i++) {
          values[i] += (float) (level + random.nextDouble(-0.3, 0.3));
        }
      }
    }
    agreeAndComeBack(
        name,
        new TrainedNet(spec, weights),
        Map.of("data", Engines.gaussian(3, scoring.withRows("data", 5))));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "hyperlpr-character",
        "hyperlpr-finemapping",
        "mtcnn-det1",
        "mtcnn-det2",
        "mtcnn-det3",
        "vdsr"
      })
  void aPublicModel(String name) {
    Path model = Fixtures.PUBLIC.resolve("models/" + name);
    Assumptions.assumeTrue(Files.isDirectory(model), model + " is absent");
    Map<String, Blob> inputs = Safetensors.read(model.resolve("inputs.safetensors"));
    agreeAndComeBack(name, read(model, inputs), inputs);
  }

  /**
   * The conformance cases have every layer with its options. Each of their outputs is exported
   * alone.
   */
  @Test
  void everyLayerIsExportedOrRefusedByName() {
    Set<String> exported = new TreeSet<>();

    for (Path model : Fixtures.cases()) {
      if (model.getFileName().toString().matches("solver-.*|.*(loss|accuracy).*")) {
        continue;
      }
      Map<String, Blob> inputs = Safetensors.read(model.resolve("inputs.safetensors"));
      TrainedNet net = read(model, inputs);
      Graph graph = net.spec().graph(Phase.TEST);
      for (Edge output : graph.predictions()) {
        String place = model.getFileName() + " " + output.name();
        try {
          Blueprint scoring = Blueprints.scoring(net.spec(), List.of(output.name()));
          Path file =
              export(
                  ModelParts.of(
                      net, "", Map.of("outputBlobs", "[\"" + output.name() + "\"]"), null));
          Map<String, Blob> fed = new HashMap<>(inputs);
          fed.replaceAll((name, blob) -> rowsFirst(blob, scoring.rowAxis(name)));
          Map<String, Blob> ours = Engines.cortado("portable", scoring, net.weights(), inputs);
          ours.replaceAll((name, blob) -> rowsFirst(blob, scoring.rowAxis(output)));
          Engines.assertAgree(Engines.onnxRuntime(file, fed), ours);
          scoring
              .goal()
              .edges(graph)
              .forEach(edge -> exported.add(graph.producer(edge).layer().type()));
        } catch (BadInputException e) {
          assertThat(e)
              .as(place)
              .hasMessageFindingMatch("cannot be written as ONNX: .*\"|output \".*\" mixes");
        } catch (AssertionError e) {
          throw new AssertionError(place, e);
        }
      }
    }

    assertThat(
            LayerTypes.types().stream()
                .filter(type -> !exported.contains(type) && !type.matches(".*(Loss|Accuracy)")))
        .filteredOn(type -> !type.matches(IN_OTHER_TEST))
        .containsExactly(
            "BatchReindex",
            "DummyData",
            "Filter",
            "Im2col",
            "Parameter",
            "Silence",
            "SparseLookup");
  }

  @Test
  void rareShapesAndSharedValuesAgree() {
    TrainedNet net =
        random(
            """
            input: 'x' input_shape { dim: [2, 3, 6, 7] }
            layer { name: 'p' type: 'Parameter' top: 'p' parameter_param { shape { dim: [6, 7] } } }
            layer { name: 'shift' type: 'Bias' bottom: ['x', 'p'] top: 'x' bias_param { axis: -2 } }
            layer { name: 'overhang' type: 'Pooling' bottom: 'x' top: 'overhang'
                    pooling_param { pool: AVE kernel_size: 3 stride: 2 pad_h: 1 pad_w: 0 } }
            layer { name: 'norm' type: 'BatchNorm' bottom: 'x' top: 'norm' }
            layer { name: 'scale' type: 'Scale' bottom: 'norm' top: 'scale' scale_param { bias_term: true } }
            layer { name: 'both' type: 'Eltwise' bottom: ['norm', 'scale'] top: 'both' }
            layer { name: 'same' type: 'Dropout' bottom: 'x' top: 'same' }
            """);
    agreeAndComeBack("rare", net, Map.of("x", Engines.gaussian(1, Shape.of(3, 3, 6, 7))));
  }

  @Test
  void aReshapeToALiteralRowKeepsTheBatchAtOne() {
    TrainedNet net =
        random(
            "input: 'x' input_shape { dim: [1, 6] } layer { name: 'y' type: 'Reshape' bottom: 'x'"
                + " top: 'y' reshape_param { shape { dim: [2, 3] } } }");
    Path file = export(ModelParts.of(net));
    Map<String, Blob> row = Map.of("x", Engines.gaussian(1, Shape.of(1, 6)));
    Engines.assertAgree(Engines.onnxRuntime(file, row), Engines.cortado("portable", net, row));
    assertThatThrownBy(
            () -> Engines.onnxRuntime(file, Map.of("x", Engines.gaussian(1, Shape.of(2, 6)))))
        .hasMessageContaining("invalid dimensions");
  }

  /** Only a net that is scored one row at a time gets this far. */
  @Test
  void normalisingByTheBatchIsRefused() {
    TrainedNet net =
        random(
            """
            input: 'x' input_shape { dim: [1, 6] }
            layer { name: 'r' type: 'Reshape' bottom: 'x' top: 'r' reshape_param { shape { dim: [3, 2] } } }
            layer { name: 'y' type: 'BatchNorm' bottom: 'r' top: 'y' batch_norm_param { use_global_stats: false } }
            """);
    assertThatThrownBy(() -> export(ModelParts.of(net)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("BatchNorm that uses the batch's statistics (\"y\")");
  }

  @Test
  void allThatCannotBeExpressedIsListedAtOnce() {
    TrainedNet net =
        random(
            """
            input: 'x' input_shape { dim: [2, 3, 4, 4] }
            layer { name: 'a' type: 'Im2col' bottom: 'x' top: 'a' convolution_param { kernel_size: 1 } }
            layer { name: 'b' type: 'Im2col' bottom: 'a' top: 'b' convolution_param { kernel_size: 1 } }
            layer { name: 'c' type: 'Pooling' bottom: 'b' top: 'c' pooling_param { pool: STOCHASTIC kernel_size: 1 } }
            layer { name: 'd' type: 'Pooling' bottom: 'c' top: 'd' pooling_param { kernel_size: 1 stride: 2 } }
            """);
    assertThatThrownBy(() -> export(ModelParts.of(net)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(
            "Im2col (\"a\", \"b\"), Pooling that is stochastic (\"c\"), Pooling with a window that"
                + " misses the image (\"d\")");
    assertThat(folder).isEmptyDirectory();
  }

  private void agreeAndComeBack(String name, TrainedNet net, Map<String, Blob> inputs) {
    Path file = export(ModelParts.of(net));
    Map<String, Blob> ours = Engines.cortado("cpu", net, inputs);
    Map<String, Blob> theirs = Engines.onnxRuntime(file, inputs);
    assertThat(theirs.keySet()).containsExactlyElementsOf(ours.keySet());
    double difference = Engines.assertAgree(theirs, ours);
    System.out.printf(Locale.ROOT, "%s: ONNX Runtime differs by at most %.1e%n", name, difference);
    TrainedNet back = OnnxReader.read(Storage.LOCAL, file.toString(), List.of());
    Engines.assertAgree(new TreeMap<>(Engines.cortado("cpu", back, inputs)), new TreeMap<>(ours));
    assertThat(back.spec().layerNames())
        .containsAll(
            ((CaffeNet) net.spec())
                .layers().stream()
                    .map(CaffeNet.Located::layer)
                    .filter(
                        layer -> layer.getType().matches("Convolution|InnerProduct|Scale|PReLU"))
                    .map(LayerParameter::getName)
                    .toList());
  }

  /** An export has the rows of T x N blobs along axis 0. */
  private static Blob rowsFirst(Blob blob, int rowAxis) {
    if (rowAxis == 0) {
      return blob;
    }
    int steps = blob.shape().dim(0);
    int rows = blob.shape().dim(1);
    int width = blob.values().length / (steps * rows);
    return Blob.of(
        blob.shape().with(0, rows).with(1, steps),
        i -> blob.values()[(i / width % steps * rows + i / width / steps) * width + i % width]);
  }

  private Path export(ModelParts model) {
    Path file = folder.resolve("net.onnx");
    OnnxExport.of(model, file.toString()).write(Storage.LOCAL, true);
    return file;
  }

  /** Declares the rows as the inputs have them. */
  private static TrainedNet read(Path model, Map<String, Blob> inputs) {
    CaffeNet spec = CaffeNet.read(model.resolve("net.prototxt"));
    List<String> rows = new ArrayList<>();
    for (String name : spec.inputNames()) {
      if (inputs.containsKey(name)) {
        rows.add(
            name
                + "="
                + IntStream.of(inputs.get(name).shape().dims())
                    .skip(1)
                    .mapToObj(String::valueOf)
                    .collect(joining(",")));
      }
    }
    Path weights = model.resolve("weights.caffemodel");
    return new TrainedNet(
        NetFiles.complete(spec, Storage.LOCAL, rows, ""),
        Files.exists(weights)
            ? Caffemodel.read(Storage.LOCAL, weights.toString())
            : spec.weights());
  }

  private static TrainedNet random(String prototxt) {
    CaffeNet spec = CaffeNet.parse("net", prototxt);
    ParameterTable table = Blueprints.scoring(spec, List.of()).parameters();
    float[] flat = Engines.gaussian(0, Shape.of(table.size())).values();
    for (int i = 0; i < flat.length; i++) {
      flat[i] = Math.abs(flat[i]) + 0.5f;
    }
    return new TrainedNet(spec, table.weights("net", flat));
  }
}
