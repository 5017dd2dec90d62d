package cortado.runtime.spec;

import cortado.runtime.spec.schema.Caffe.BlobProto;
import java.io.File;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Lays a self-contained net out in the files that Caffe reads. */
public final class CaffeFiles {
  private CaffeFiles() {}

  /**
   * Returns {@code X.prototxt}, {@code X.caffemodel} if there are weights, and a binaryproto for
   * each distinct mean image. {@code path} is either of the first two.
   */
  public static Map<String, byte[]> of(TrainedNet net, String path) {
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
        net.spec()
            .map(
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
    if (!net.weights().layers().isEmpty()) {
      files.put(stem + ".caffemodel", Caffemodel.encode(net.spec(), net.weights()));
    }
    return files;
  }
}
