package cortado.runtime.format.caffe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.MappedFile;
import cortado.runtime.Storage;
import cortado.runtime.Weights;
import cortado.runtime.exec.Rig;
import cortado.runtime.format.safetensors.Safetensors;
import cortado.runtime.format.schema.Caffe.NetParameter;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Phase;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WeightFilesTest {
  private static final Weights WEIGHTS =
      new Weights(
          "w",
          Map.of(
              "block/é",
              List.of(Rig.gaussian(1, 2, 3), Rig.gaussian(2)),
              "empty",
              List.of(Rig.gaussian(3, 0, 4))));

  @Test
  void safetensorsKeepNamesShapesAndBits() throws IOException {
    assertThat(Weights.fromTensors("w", Safetensors.read(MappedFile.of("w", encoded()))))
        .usingRecursiveComparison()
        .isEqualTo(WEIGHTS);
  }

  @Test
  void aTruncatedSafetensorsFileIsRefused() throws IOException {
    byte[] whole = encoded();
    for (int length = 0; length < whole.length; length++) {
      byte[] part = Arrays.copyOf(whole, length);
      assertThatThrownBy(() -> Safetensors.read(MappedFile.of("w", part)))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("truncated");
    }
  }

  @Test
  void aCaffemodelMayHoldDoublesAndLegacyShapes() {
    NetParameter.Builder net = NetParameter.newBuilder();
    net.addLayerBuilder()
        .setName("y")
        .addBlobsBuilder()
        .setNum(1)
        .setChannels(1)
        .setHeight(2)
        .setWidth(1)
        .addDoubleData(0.5)
        .addDoubleData(-2);
    byte[] bytes = net.build().toByteArray();
    assertThat(table(2).initial(Caffemodel.read(MappedFile.of("m", bytes)), 0))
        .startsWith(0.5f, -2);
    assertThatThrownBy(() -> table(3).initial(Caffemodel.read(MappedFile.of("m", bytes)), 0))
        .hasMessage("m: layer \"y\" has blobs of shapes [[1, 1, 2, 1]]; expected [[3, 1]]");
    assertThatThrownBy(
            () -> Caffemodel.read(MappedFile.of("m", Arrays.copyOf(bytes, bytes.length - 1))))
        .hasMessageStartingWith("m is truncated");
  }

  @Test
  void aLargeTensorIsWrittenAndReadInPieces(@TempDir Path folder) {
    Blob large = Rig.blob(i -> i, 5, (1 << 20) + 1);
    Path file = folder.resolve("large");
    Storage.LOCAL.write(file.toString(), out -> Safetensors.write(Map.of("w", large), out));
    assertThat(Arrays.mismatch(Safetensors.read(file).get("w").values(), large.values()))
        .isEqualTo(-1);
  }

  /** The file is sparse, and so takes no room. */
  @Test
  void onlySafetensorsMayPassTwoGibibytes(@TempDir Path folder) throws IOException {
    long far = 1L << 31;
    byte[] header =
        "{\"w\": {\"dtype\": \"F32\", \"shape\": [1], \"data_offsets\": [%d, %d]}}"
            .formatted(far, far + 4)
            .getBytes(StandardCharsets.UTF_8);
    Path file = folder.resolve("sparse");
    try (var out = new RandomAccessFile(file.toFile(), "rw")) {
      out.writeLong(Long.reverseBytes(header.length));
      out.write(header);
      out.seek(Long.BYTES + header.length + far);
      out.writeInt(Integer.reverseBytes(Float.floatToIntBits(1.5f)));
    }
    assertThat(Safetensors.read(file).get("w").values()).containsExactly(1.5f);
    assertThatThrownBy(() -> Caffemodel.read(Storage.LOCAL, file.toString()))
        .hasMessageEndingWith("the limit is 2 GiB");
  }

  private static byte[] encoded() throws IOException {
    var out = new ByteArrayOutputStream();
    Safetensors.write(WEIGHTS.tensors(), out);
    return out.toByteArray();
  }

  private static ParameterTable table(int outputs) {
    Graph graph =
        Rig.graph(
            Rig.input("x", 1, 1)
                + Rig.layer(
                    "InnerProduct",
                    "x",
                    "y",
                    "inner_product_param { bias_term: false num_output: " + outputs + " }"),
            Phase.TEST);
    return new Blueprint(graph, Goal.inference(graph.outputs())).parameters();
  }
}
