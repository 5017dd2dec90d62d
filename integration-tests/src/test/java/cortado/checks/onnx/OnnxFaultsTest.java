package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.checks.support.LoadedNet;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Small graphs on which a formula that is equal on paper, or a row taken alone, gives a wrong
 * result.
 */
class OnnxFaultsTest {
  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void eachGivesWhatOnnxRuntimeDoes(String device) {
    float[] tiny = {-90, -20, 0, 88};
    Map.of(
            "argmax-tie", Literal.of(new float[] {1, 1, 0}, Shape.of(1, 3)),
            "log-softmax", Literal.of(new float[] {0, 120}, Shape.of(1, 2)),
            "exact-division", Literal.of(new float[] {41, 82}, Shape.of(2, 1)),
            "tiny-division", Literal.of(DataType.FLOAT32, Shape.of(2, 128), i -> tiny[i % 4]),
            "large-integers", Literal.of(new int[] {20_000_001}, Shape.of(1, 1), DataType.INT32),
            "negative-index", Literal.of(new int[] {-1, 2}, Shape.of(2, 1), DataType.INT32),
            "channels-last", Literal.of(DataType.FLOAT32, Shape.of(2, 4, 4, 3), Math::sin),
            "same-padding", Literal.of(DataType.FLOAT32, Shape.of(2, 1, 8, 8), Math::sin))
        .forEach(
            (name, x) -> {
              TrainedNet net = read(name);
              try (var loaded =
                  new LoadedNet(device, Blueprints.scoring(net.spec(), List.of()), net.weights())) {
                Literal y = loaded.forward(Map.of("x", x)).get("y");
                Engines.assertAgree(
                    Map.of(name, new Blob(y.shape(), y.floats())),
                    Map.of(name, Engines.onnxRuntime(file(name), Map.of("x", x)).get("y")));
              }
            });
  }

  @ParameterizedTest
  @CsvSource({
    "softmax-over-rows, (Softmax): it works along the rows",
    "divide-by-rows, (Div): \"c\" depends on the number of rows",
    "batchnorm-training, (BatchNormalization): it is in training mode",
    "dropout-training, (Dropout): it is in training mode"
  })
  void whatMixesRowsOrTrainsIsRefused(String name, String problem) {
    assertThatThrownBy(() -> read(name)).hasMessageContaining("node \"y\" " + problem);
  }

  private static Path file(String name) {
    return Fixtures.ONNX.resolve("faults/" + name + ".onnx");
  }

  private static TrainedNet read(String name) {
    return OnnxReader.read(Storage.LOCAL, file(name).toString(), List.of());
  }
}
