package cortado.runtime.spec;

import cortado.runtime.spec.schema.Caffe.BlobProto;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import java.io.File;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A self-contained net with its weights.
 *
 * @param images the inputs that were fed images when it was last fitted, which an export has to
 *     know
 */
public record TrainedNet(NetSpec spec, Weights weights, List<String> images)
    implements Serializable {
  /** The file, within a saved model's folder, that marks it as Cortado's. */
  public static final String FORMAT = "data/format.json";

  public TrainedNet(NetSpec spec, Weights weights) {
    this(spec, weights, List.of());
  }

  /** Returns a net with the weights that its prototxt holds. */
  public static TrainedNet of(NetSpec spec) {
    return new TrainedNet(spec, spec.weights());
  }

  public TrainedNet withImages(List<String> inputs) {
    return new TrainedNet(spec, weights, inputs);
  }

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

  /** Writes a saved model's {@code data} folder. */
  public void save(Storage storage, String folder) {
    ModelFolder.write(storage, folder, this, null);
  }

  /**
   * Returns {@code X.prototxt}, {@code X.caffemodel} if there are weights, and a binaryproto for
   * each distinct mean image. {@code path} is either of the first two.
   */
  public Map<String, byte[]> caffeFiles(String path) {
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
    files.put(stem + ".prototxt", plain.text().getBytes(StandardCharsets.UTF_8));
    if (!weights.layers().isEmpty()) {
      files.put(stem + ".caffemodel", Caffemodel.encode(spec, weights));
    }
    return files;
  }
}
