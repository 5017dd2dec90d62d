package cortado.runtime.spec;

import cortado.kernels.Shape;
import cortado.runtime.spec.schema.Caffe.BlobProto;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes a net self-contained: it takes in the files that it names, and the shapes of its databases.
 */
public final class NetFiles {
  private NetFiles() {}

  /**
   * Returns the completed net.
   *
   * @param rowShapes entries such as {@code data=1,28,28}, each the shape of one row of an input
   * @param meanFile replaces the mean of each data layer, or else is that of the first input; may
   *     be empty
   */
  public static NetSpec complete(
      NetSpec spec, Storage storage, List<String> rowShapes, String meanFile) {
    Map<String, Shape> rows = parseShapes(spec.inputNames(), rowShapes);
    List<NetSpec.Located> inputs =
        spec.layers().stream().filter(layer -> InputLayers.isInput(layer.layer())).toList();
    List<NetSpec.Located> data =
        inputs.stream().filter(layer -> InputLayers.isData(layer.layer())).toList();
    List<NetSpec.Located> centred =
        meanFile.isEmpty()
            ? List.of()
            : !data.isEmpty()
                ? data
                : inputs.stream()
                    .filter(
                        layer ->
                            layer.layer().getTopList().stream()
                                .findFirst()
                                .equals(inputs.get(0).layer().getTopList().stream().findFirst()))
                    .toList();
    return spec.map(
            layer ->
                centred.contains(layer)
                    ? holding(layer, storage, meanFile)
                    : withNamedFile(layer, storage, spec.source()))
        .map(layer -> InputLayers.withRowShapes(layer, rows));
  }

  /** Whether the layer's blobs, if any, are a file's contents and not weights. */
  static boolean holdsAFile(LayerParameter layer) {
    return InputLayers.isInput(layer) || layer.getType().equals("InfogainLoss");
  }

  private static NetSpec.Located withNamedFile(
      NetSpec.Located located, Storage storage, String source) {
    LayerParameter layer = located.layer();
    if (layer.getBlobsCount() > 0) {
      return located;
    }
    if (InputLayers.isData(layer) && layer.getTransformParam().hasMeanFile()) {
      if (layer.getTransformParam().getMeanValueCount() > 0) {
        throw located.fault("it has both mean_file and mean_value; expected one of them");
      }
      return holding(
          located,
          storage,
          storage.locate(
              layer.getTransformParam().getMeanFile(), source, "set meanFile or --mean-file"));
    }
    if (layer.getInfogainLossParam().hasSource() && layer.getBottomCount() < 3) {
      return holding(
          located,
          storage,
          storage.locate(
              layer.getInfogainLossParam().getSource(),
              source,
              "or give the matrix as a third bottom"));
    }
    return located;
  }

  private static NetSpec.Located holding(NetSpec.Located located, Storage storage, String file) {
    BlobProto blob = Caffemodel.parseBlob(file, storage.read(file));
    return located.edited(edit -> edit.clearBlobs().addBlobs(blob));
  }

  /** Returns the shape that the entries give one input, if any. */
  public static @Nullable Shape rowShape(String input, List<String> entries) {
    List<String> own = entries.stream().filter(entry -> inputOf(entry).equals(input)).toList();
    return parseShapes(List.of(input), own).get(input);
  }

  private static String inputOf(String entry) {
    return entry.substring(0, Math.max(entry.lastIndexOf('='), 0)).strip();
  }

  /** Reads entries such as {@code data=1,28,28}, each of which has to name one of the inputs. */
  private static Map<String, Shape> parseShapes(List<String> inputs, List<String> entries) {
    Map<String, Shape> rows = new HashMap<>();
    for (String entry : entries) {
      String name = inputOf(entry);
      String dims = entry.substring(entry.lastIndexOf('=') + 1).strip();
      if (!inputs.contains(name)
          || !dims.matches("(0*[1-9]\\d{0,9}( *[,x] *0*[1-9]\\d{0,9}){0,30})?")) {
        throw new BadInputException(
            "the input shape \"%s\" is not understood; expected one of the inputs %s, then = and extents above 0, as in data=1,28,28"
                .formatted(entry, inputs));
      }
      try {
        rows.put(
            name,
            Shape.checked(
                Stream.of(dims.split("[ ,x]+"))
                    .filter(dim -> !dim.isEmpty())
                    .mapToLong(Long::parseLong)
                    .toArray()));
      } catch (IllegalArgumentException e) {
        throw new BadInputException("the input shape \"" + entry + "\": " + e.getMessage(), e);
      }
    }
    return rows;
  }
}
