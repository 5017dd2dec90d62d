package cortado.ml;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Safetensors;
import cortado.runtime.spec.Weights;
import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.commons.codec.digest.DigestUtils;
import org.apache.spark.SparkContext;

/** A net with its weights, and the part of a saved model's folder that holds them. */
record FittedNet(NetSpec spec, Weights weights) implements Serializable {
  private static final int FORMAT_VERSION = 1;
  private static final String FORMAT = "format.json";
  private static final String NET = "net.prototxt";
  private static final String WEIGHTS = "weights.safetensors";
  private static final ObjectMapper JSON = new ObjectMapper();

  /** The format file comes last, so a folder that has it is complete. */
  void save(SparkContext context, String folder) {
    ObjectNode format = JSON.createObjectNode().put("version", FORMAT_VERSION);
    ObjectNode sums = format.putObject("sha256");
    new TreeMap<>(
            Map.of(
                NET,
                spec.text().getBytes(StandardCharsets.UTF_8),
                WEIGHTS,
                Safetensors.encode(weights.tensors())))
        .forEach(
            (name, bytes) -> {
              HadoopFiles.write(context, path(folder, name), bytes);
              sums.put(name, DigestUtils.sha256Hex(bytes));
            });
    HadoopFiles.write(
        context, path(folder, FORMAT), format.toPrettyString().getBytes(StandardCharsets.UTF_8));
  }

  static FittedNet load(SparkContext context, String folder) {
    JsonNode format;
    try {
      format = JSON.readTree(HadoopFiles.read(context, path(folder, FORMAT)));
    } catch (IOException e) {
      throw new BadInputException(
          path(folder, FORMAT) + " is truncated or damaged: it is not JSON", e);
    }
    if (format.path("version").asInt() != FORMAT_VERSION) {
      throw new BadInputException(
          "%s has format version \"%s\"; this release of Cortado reads version %d"
              .formatted(folder, format.path("version").asText(), FORMAT_VERSION));
    }
    Function<String, byte[]> checked =
        name -> {
          byte[] bytes = HadoopFiles.read(context, path(folder, name));
          if (!DigestUtils.sha256Hex(bytes).equals(format.path("sha256").path(name).asText())) {
            throw new BadInputException(
                path(folder, name)
                    + " is truncated or was changed: its SHA-256 is not the one in "
                    + FORMAT);
          }
          return bytes;
        };
    String weights = path(folder, WEIGHTS);
    return new FittedNet(
        NetSpec.parse(path(folder, NET), checked.apply(NET)),
        Weights.fromTensors(weights, Safetensors.parse(weights, checked.apply(WEIGHTS))));
  }

  /** Returns a copy of each parameter's values, in Caffe's order, under {@code <layer>/<index>}. */
  Map<String, float[]> values() {
    Map<String, float[]> values = new LinkedHashMap<>();
    weights.tensors().forEach((name, blob) -> values.put(name, blob.values().clone()));
    return values;
  }

  private static String path(String folder, String name) {
    return folder + "/data/" + name;
  }
}
