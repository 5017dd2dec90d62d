package cortado.checks.onnx;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import cortado.checks.support.Fixtures;
import cortado.checks.support.Graphs;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.model.Blueprints;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Damaged, incomplete and oversize ONNX files. */
class OnnxFilesTest {
  private static final Path SMALL = Fixtures.ONNX.resolve("small");

  @TempDir Path folder;

  @Test
  void aFileThatIsCutAnywhereIsRefused() throws IOException {
    byte[] whole = Files.readAllBytes(SMALL.resolve("perceptron/script.onnx"));
    // The last bytes are the operator set, after a whole graph.
    for (int length = 0; length < whole.length; length += length < whole.length - 40 ? 13 : 1) {
      byte[] cut = Arrays.copyOf(whole, length);
      assertThatThrownBy(() -> read(cut))
          .as("%d bytes", length)
          .hasMessageContaining("net.onnx is truncated or is not an ONNX model");
    }
  }

  @Test
  void anotherKindOfFileIsRefused() throws IOException {
    for (byte[] bytes :
        List.of(
            "version 1\noid sha256:4d7a\nsize 12345\n".getBytes(StandardCharsets.UTF_8),
            "PK\3\4 a checkpoint of PyTorch's".getBytes(StandardCharsets.UTF_8),
            Files.readAllBytes(Fixtures.CASES.resolve("net-residual/weights.caffemodel")))) {
      assertThatThrownBy(() -> read(bytes)).hasMessageContaining("is not an ONNX model");
    }
  }

  @Test
  void externalDataThatIsMissingOrShortIsNamed() throws IOException {
    byte[] model = Files.readAllBytes(SMALL.resolve("resnet/dynamo.onnx"));
    Path data = folder.resolve("dynamo.onnx.data");
    assertThatThrownBy(() -> read(model))
        .hasMessageContaining("its data is in " + data + ", which is missing");
    byte[] bytes = Files.readAllBytes(SMALL.resolve("resnet/dynamo.onnx.data"));
    Files.write(data, Arrays.copyOf(bytes, bytes.length - 1));
    assertThatThrownBy(() -> read(model)).hasMessageContaining(data + " is truncated");
    Files.write(data, bytes);
    assertThat(read(model).weights().layers()).as("a renamed model").containsKey("fc");
  }

  @ParameterizedTest
  @ValueSource(strings = {"../w", "sub/../../w", "..\\w", "FOLDER/w", "file:FOLDER/w", ""})
  void externalDataStaysInTheModelsFolder(String location) throws IOException {
    Files.write(folder.resolve("w"), new byte[8]);
    Path file =
        Graphs.write(
            folder.resolve("model/net.onnx"),
            withExternal(location.replace("FOLDER", folder.toString())));
    assertThatThrownBy(() -> OnnxReader.read(Storage.LOCAL, file.toString(), List.of()))
        .hasMessageContainingAll("tensor \"w\"", "expected a file inside the model's folder");
  }

  @Test
  void externalDataMayBeInASubfolder() {
    Storage.LOCAL.write(folder + "/data/w", HexFormat.of().parseHex("0000803f00000040"));
    assertThat(
            read(withExternal("./data/w").build().toByteArray())
                .weights()
                .tensors()
                .get("x/matmul/0")
                .values())
        .containsExactly(1, 2);
  }

  @Test
  void whatIsTooLargeOrOfAnotherTypeIsRefusedBeforeItIsRead() throws IOException {
    try (var sparse = new RandomAccessFile(folder.resolve("w").toFile(), "rw")) {
      sparse.setLength(1L << 31);
    }
    OnnxModel.Builder model = withExternal("w");
    assertThat(read(model.build().toByteArray()).weights().layers())
        .as("a data file over 2 GiB")
        .hasSize(1);
    var tensor =
        model.getGraphBuilder().getInitializerBuilder(0).setIsExternal(false).setDim(0, 1 << 30);
    assertThatThrownBy(() -> read(model.build().toByteArray()))
        .hasMessageContaining("it has 0 values; expected 1073741824");
    tensor.setDim(1, 1 << 30);
    assertThatThrownBy(() -> read(model.build().toByteArray()))
        .hasMessageContaining("under 2^31 elements");
    tensor.setElementType(17);
    assertThatThrownBy(() -> read(model.build().toByteArray()))
        .hasMessageContaining("its element type is float8e4m3fn");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "perceptron/script-unfolded",
        "lenet/script-unfolded",
        "lenet/dynamo-unfolded",
        "mobilenet/dynamo"
      })
  @Timeout(600)
  void onlyNamedErrorsComeOutOfChangedBytes(String name) throws IOException {
    byte[] whole = Files.readAllBytes(SMALL.resolve(name + ".onnx"));
    Path data = SMALL.resolve(name + ".onnx.data");
    if (Files.exists(data)) {
      Files.copy(data, folder.resolve(data.getFileName()));
    }
    var random = new SplittableRandom(name.hashCode());
    for (int round = 0; round < 2 * Fixtures.MUTATIONS; round++) {
      byte[] changed = whole.clone();
      changed[random.nextInt(changed.length)] =
          (byte) random.nextInt(random.nextBoolean() ? 5 : 256);
      Throwable thrown = catchThrowable(() -> Blueprints.scoring(read(changed).spec(), List.of()));
      if (thrown != null
          && !(thrown instanceof BadInputException
              && thrown.getMessage().contains(folder.toString()))) {
        throw new AssertionError("round " + round, thrown);
      }
    }
  }

  private static OnnxModel.Builder withExternal(String location) {
    OnnxModel.Builder model = Graphs.parse(20, "x: input 1 2; w: random 2 1; y: MatMul x w");
    model
        .getGraphBuilder()
        .getInitializerBuilder(0)
        .clearFloats()
        .setIsExternal(true)
        .addExternalBuilder()
        .setKey("location")
        .setValue(location);
    return model;
  }

  private TrainedNet read(byte[] bytes) {
    String file = folder + "/net.onnx";
    Storage.LOCAL.write(file, bytes);
    return OnnxReader.read(Storage.LOCAL, file, List.of());
  }
}
