package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Commands;
import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.graph.TrainedNet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Nets as PyTorch's two exporters wrote them. The scripts in {@code integration-tests/onnx} make
 * the files.
 */
class OnnxImportTest {
  private static final List<String> EXPORTS =
      List.of("dynamo", "dynamo-unfolded", "script", "script-unfolded");

  static Stream<Arguments> files() {
    return Stream.of(
            "small/perceptron",
            "small/lenet",
            "small/resnet",
            "small/mobilenet",
            "large/resnet18",
            "large/mobilenet_v2")
        .flatMap(net -> EXPORTS.stream().map(export -> Arguments.of(net, export)));
  }

  @ParameterizedTest(name = "{0} {1}")
  @MethodSource("files")
  void givesPyTorchsOutputsAtAnotherBatchSize(String net, String export) {
    Assumptions.assumeTrue(
        net.startsWith("small") || Files.isDirectory(Fixtures.ONNX.resolve(net)),
        "make.py has not made " + net);
    Map<String, Blob> rows = Safetensors.read(Fixtures.ONNX.resolve(net + "/rows.safetensors"));
    double difference =
        Engines.assertAgree(
            Engines.cortado("cpu", read(net, export), rows), Map.of("output", rows.get("output")));
    System.out.printf(
        Locale.ROOT, "%s %s: PyTorch differs by at most %.1e%n", net, export, difference);
  }

  @ParameterizedTest
  @ValueSource(strings = {"dynamo", "script"})
  void layersAreNamedAfterTheirModules(String exporter) {
    assertThat(read("small/resnet", exporter).spec().layerNames())
        .containsExactly(
            "input",
            "conv1",
            "conv1/relu",
            "conv1/pooling",
            "layer1.0.conv1",
            "layer1.0.conv1/relu",
            "layer1.0.conv2",
            "layer1.0.conv2/eltwise",
            "layer1.0.conv2/relu",
            "layer2.0.conv1",
            "layer2.0.conv1/relu",
            "layer2.0.conv2",
            "layer2.0.downsample.0",
            "layer2.0.conv2/eltwise",
            "layer2.0.conv2/relu",
            "layer2.0.conv2/pooling",
            "layer2.0.conv2/flatten",
            "fc");
    TrainedNet unfolded = read("small/resnet", exporter + "-unfolded");
    assertThat(unfolded.spec().layerNames())
        .startsWith("input", "conv1", "bn1/batchnorm", "bn1", "bn1/relu");
    assertThat(unfolded.weights().layers().get("conv1")).as("weights without a bias").hasSize(1);
    assertThat(read("small/mobilenet", exporter).spec().layerNames())
        .contains("features.1.conv.0.0", "features.2.conv.2", "gate.1", "classifier.1");
  }

  @Test
  void theCommandsTakeAnOnnxFile(@TempDir Path folder) throws IOException {
    String file = Fixtures.ONNX.resolve("small/resnet/dynamo.onnx").toString();
    assertThat(Commands.describe(file).path("blobs").path("layer2.0.conv2").toString())
        .isEqualTo("[2,8,3,3]");
    assertThat(Commands.timeInference(file, 7).path("batch").asInt()).isEqualTo(7);
    String prototxt = folder + "/a.prototxt";
    Commands.convert(file, prototxt);
    Commands.convert(prototxt, folder + "/saved", "--weights", folder + "/a.caffemodel");
    Commands.convert(folder + "/saved", folder + "/b.ONNX");
    Commands.convert(prototxt, folder + "/c.onnx", "--weights", folder + "/b.ONNX");
    Map<String, Blob> rows =
        Safetensors.read(Fixtures.ONNX.resolve("small/resnet/rows.safetensors"));
    Engines.assertAgree(
        Engines.onnxRuntime(folder.resolve("c.onnx"), rows), Map.of("output", rows.get("output")));
  }

  private static TrainedNet read(String net, String export) {
    return OnnxReader.read(
        Storage.LOCAL, Fixtures.ONNX.resolve(net + "/" + export + ".onnx").toString(), List.of());
  }
}
