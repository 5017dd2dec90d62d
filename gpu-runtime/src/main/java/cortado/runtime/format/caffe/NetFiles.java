package cortado.runtime.format.caffe;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Storage;
import cortado.runtime.format.caffe.layers.Blobs;
import cortado.runtime.format.schema.Caffe.BlobProto;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.FiniteWeights;
import cortado.runtime.graph.RowShapes;
import java.util.List;
import java.util.Map;
import java.util.Optional;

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
  public static CaffeNet complete(
      CaffeNet spec, Storage storage, List<String> rowShapes, String meanFile) {
    Map<String, Shape> rows = RowShapes.parse(spec.inputNames(), rowShapes);
    List<CaffeNet.Located> centred = meanFile.isEmpty() ? List.of() : takingTheMean(spec);
    return spec.map(
            layer ->
                centred.contains(layer)
                    ? holding(layer, storage, meanFile)
                    : withNamedFile(layer, storage, spec.source()))
        .map(layer -> InputLayers.withRowShapes(layer, rows));
  }

  /** Reads a mean image. */
  public static Blob mean(Storage storage, String file) {
    return Blobs.blob(blob(storage, file));
  }

  /** Returns the net with a mean for its first input. */
  public static CaffeNet withMean(CaffeNet spec, Blob mean) {
    BlobProto blob = Caffemodel.proto(mean);
    List<CaffeNet.Located> centred = takingTheMean(spec);
    return spec.map(
        layer ->
            centred.contains(layer)
                ? layer.edited(edit -> edit.clearBlobs().addBlobs(blob))
                : layer);
  }

  /** Whether the layer's blobs, if any, are a file's contents and not weights. */
  static boolean holdsAFile(LayerParameter layer) {
    return InputLayers.isInput(layer) || layer.getType().equals("InfogainLoss");
  }

  /** Returns the data layers, or else the layers that give the first input, in any phase. */
  private static List<CaffeNet.Located> takingTheMean(CaffeNet spec) {
    List<CaffeNet.Located> inputs =
        spec.layers().stream().filter(layer -> InputLayers.isInput(layer.layer())).toList();
    List<CaffeNet.Located> data =
        inputs.stream().filter(layer -> InputLayers.isData(layer.layer())).toList();
    return data.isEmpty()
        ? inputs.stream().filter(layer -> firstTop(layer).equals(firstTop(inputs.get(0)))).toList()
        : data;
  }

  private static Optional<String> firstTop(CaffeNet.Located located) {
    return located.layer().getTopList().stream().findFirst();
  }

  private static CaffeNet.Located withNamedFile(
      CaffeNet.Located located, Storage storage, String source) {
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

  private static CaffeNet.Located holding(CaffeNet.Located located, Storage storage, String file) {
    return located.edited(edit -> edit.clearBlobs().addBlobs(blob(storage, file)));
  }

  private static BlobProto blob(Storage storage, String file) {
    BlobProto blob = Caffemodel.parseBlob(file, storage.read(file));
    FiniteWeights.require(file, Blobs.blob(blob));
    return blob;
  }
}
