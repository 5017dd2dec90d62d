package cortado.runtime.spec;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.runtime.spec.schema.Caffe.BlobProto;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** A self-contained net with its weights, and the two forms in which they are stored. */
public record TrainedNet(NetSpec spec, Weights weights) implements Serializable {
  /** The file, within a saved model's folder, that marks it as Cortado's. */
  public static final String FORMAT = "data/format.json";

  private static final int FORMAT_VERSION = 1;
  private static final String NET = "net.prototxt";
  private static final String WEIGHTS = "weights.safetensors";
  private static final ObjectMapper JSON = new ObjectMapper();

  /**
   * Returns the net with newly trained weights. A parameter's new value also goes to every layer
   * that shares it but took no part, and layers that the net does not have are dropped.
   */
  public TrainedNet updated(Weights trained) {
    Map<String, Blob> shared = new HashMap<>();
    for (NetSpec.Located located : spec.layers()) {
      List<Blob> blobs = trained.layers().getOrDefault(located.layer().getName(), List.of());
      for (int i = 0; i < Math.min(blobs.size(), located.layer().getParamCount()); i++) {
        shared.put(located.layer().getParam(i).getName(), blobs.get(i));
      }
    }
    shared.remove("");
    Map<String, List<Blob>> layers = new LinkedHashMap<>(weights.plus(trained).layers());
    layers.keySet().retainAll(spec.layerNames());
    for (NetSpec.Located located : spec.layers()) {
      LayerParameter layer = located.layer();
      List<Blob> blobs = new ArrayList<>(layers.getOrDefault(layer.getName(), List.of()));
      for (int i = 0; i < layer.getParamCount() && i <= blobs.size(); i++) {
        Blob latest = shared.get(layer.getParam(i).getName());
        if (latest != null && i == blobs.size()) {
          blobs.add(latest);
        } else if (latest != null && latest.values().length == blobs.get(i).values().length) {
          blobs.set(i, new Blob(blobs.get(i).shape(), latest.values()));
        }
      }
      if (!blobs.isEmpty()) {
        layers.put(layer.getName(), blobs);
      }
    }
    return new TrainedNet(spec, new Weights(trained.source(), layers));
  }

  /**
   * Writes a saved model's {@code data} folder. The format file comes last, so it marks a complete
   * one.
   */
  public void save(Storage storage, String folder) {
    ObjectNode format = JSON.createObjectNode().put("version", FORMAT_VERSION);
    ObjectNode sums = format.putObject("sha256");
    new TreeMap<>(Map.of(NET, utf8(spec.text()), WEIGHTS, Safetensors.encode(weights.tensors())))
        .forEach(
            (name, bytes) -> {
              storage.write(path(folder, name), bytes);
              sums.put(name, sha256(bytes));
            });
    storage.write(folder + "/" + FORMAT, utf8(format.toPrettyString()));
  }

  public static TrainedNet load(Storage storage, String folder) {
    JsonNode format;
    try {
      format = JSON.readTree(storage.read(folder + "/" + FORMAT));
    } catch (IOException e) {
      throw new BadInputException(
          folder + "/" + FORMAT + " is truncated or damaged: it is not JSON", e);
    }
    if (format.path("version").asInt() != FORMAT_VERSION) {
      throw new BadInputException(
          "%s has format version \"%s\"; this release of Cortado reads version %d"
              .formatted(folder, format.path("version").asText(), FORMAT_VERSION));
    }
    Function<String, byte[]> checked =
        name -> {
          byte[] bytes = storage.read(path(folder, name));
          if (!sha256(bytes).equals(format.path("sha256").path(name).asText())) {
            throw new BadInputException(
                path(folder, name)
                    + " is truncated or was changed: its SHA-256 is not the one in "
                    + FORMAT);
          }
          return bytes;
        };
    String weights = path(folder, WEIGHTS);
    return new TrainedNet(
        NetSpec.parse(path(folder, NET), checked.apply(NET)),
        Weights.fromTensors(weights, Safetensors.parse(weights, checked.apply(WEIGHTS))));
  }

  /**
   * Writes {@code X.prototxt}, {@code X.caffemodel} if there are weights, and a binaryproto for
   * each distinct mean image. {@code path} is either of the first two. Returns the files written.
   */
  public List<String> export(Storage storage, String path, boolean overwrite) {
    String stem = path.replaceFirst("\\.(prototxt|caffemodel)$", "");
    if (stem.equals(path)) {
      throw new BadInputException(
          "cannot write Caffe's files to \""
              + path
              + "\"; expected a name that ends in .prototxt or .caffemodel");
    }
    Map<String, byte[]> files = new LinkedHashMap<>();
    List<BlobProto> means = new ArrayList<>();
    NetSpec plain =
        spec.map(
            located ->
                located.edited(
                    layer -> {
                      if (InputLayers.isData(located.layer()) && layer.getBlobsCount() > 0) {
                        if (!means.contains(layer.getBlobs(0))) {
                          means.add(layer.getBlobs(0));
                        }
                        String file =
                            stem
                                + ".mean"
                                + (means.indexOf(layer.getBlobs(0)) + 1)
                                + ".binaryproto";
                        files.put(file, layer.getBlobs(0).toByteArray());
                        layer
                            .clearBlobs()
                            .getTransformParamBuilder()
                            .clearMeanValue()
                            .setMeanFile(new File(file).getName());
                      } else if (!NetFiles.holdsAFile(located.layer())) {
                        layer.clearBlobs();
                      }
                    }));
    files.put(stem + ".prototxt", utf8(plain.text()));
    if (!weights.layers().isEmpty()) {
      files.put(stem + ".caffemodel", Caffemodel.encode(spec, weights));
    }
    for (String file : files.keySet()) {
      if (!overwrite && storage.exists(file)) {
        throw new BadInputException(
            file + " already exists; expected a new name, or permission to overwrite it");
      }
    }
    files.forEach(storage::write);
    return List.copyOf(files.keySet());
  }

  private static String path(String folder, String name) {
    return folder + "/data/" + name;
  }

  private static byte[] utf8(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  private static String sha256(byte[] bytes) {
    try {
      return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes));
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JVM has SHA-256", e);
    }
  }
}
