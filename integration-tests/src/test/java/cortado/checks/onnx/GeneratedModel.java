package cortado.checks.onnx;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Engines;
import cortado.checks.support.Fixtures;
import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Storage;
import cortado.runtime.format.onnx.importing.OnnxReader;
import cortado.runtime.graph.TrainedNet;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** One export that {@code generate.py} has made, with what its library computes for five rows. */
record GeneratedModel(Path folder, String export) {
  static final int ROWS = 5;
  private static final ObjectMapper JSON = new ObjectMapper();

  static List<GeneratedModel> all() {
    String wanted = System.getProperty("cortado.models", ".*");
    List<GeneratedModel> all = new ArrayList<>();
    for (File folder :
        Stream.of(Fixtures.generated("models").toFile().listFiles()).sorted().toList()) {
      new GeneratedModel(folder.toPath(), "")
          .about()
          .path("exports")
          .fieldNames()
          .forEachRemaining(export -> all.add(new GeneratedModel(folder.toPath(), export)));
    }
    // Its loop counts the two rows that it was traced with, which the import refuses.
    all.removeIf(model -> model.toString().equals("embedding-bag-fixed/script-batch2"));
    return all.stream().filter(model -> model.toString().matches(wanted)).toList();
  }

  String file() {
    return folder.resolve(export + ".onnx").toString();
  }

  TrainedNet read() {
    return OnnxReader.read(Storage.LOCAL, file(), List.of());
  }

  JsonNode about() {
    try {
      return JSON.readTree(folder.resolve("about.json").toFile());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  JsonNode notes() {
    return about().path("exports").path(export);
  }

  /** Returns the names of the "inputs" or the "outputs". */
  List<String> names(String side) {
    return about().path(side).findValuesAsText("name");
  }

  /** The reference of a net in float16 has that precision. */
  double tolerance() {
    return toString().startsWith("float16") ? 1e-2 : Engines.TOLERANCE;
  }

  /** Reads the tensors of "rows" or "step", each with an axis of one row in front. */
  Map<String, Literal> tensors(String name) {
    try {
      ByteBuffer bytes =
          ByteBuffer.wrap(Files.readAllBytes(folder.resolve(name + ".safetensors")))
              .order(ByteOrder.LITTLE_ENDIAN);
      int start = Long.BYTES + (int) bytes.getLong();
      Map<String, Literal> tensors = new HashMap<>();
      for (var entry : JSON.readTree(bytes.array(), Long.BYTES, start - Long.BYTES).properties()) {
        JsonNode tensor = entry.getValue();
        Shape shape =
            Shape.ones(1)
                .concat(
                    Shape.of(
                        IntStream.range(0, tensor.path("shape").size())
                            .map(i -> tensor.path("shape").path(i).asInt())
                            .toArray()));
        DataType type =
            tensor.path("dtype").asText().equals("F32") ? DataType.FLOAT32 : DataType.INT32;
        tensors.put(
            entry.getKey(),
            new Literal(
                type,
                shape,
                bytes.slice(
                    start + tensor.path("data_offsets").path(0).asInt(),
                    (int) type.bytes(shape.count()))));
      }
      return tensors;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  Map<String, Literal> inputs(Map<String, Literal> rows, int row) {
    Map<String, Literal> inputs = new HashMap<>();
    names("inputs").forEach(name -> inputs.put(name, rows.get(name + "/" + row)));
    return inputs;
  }

  @Override
  public String toString() {
    return folder.getFileName() + "/" + export;
  }
}
