package cortado.runtime.format.caffe;

import com.google.protobuf.InvalidProtocolBufferException;
import cortado.runtime.BadInputException;
import cortado.runtime.Blob;
import cortado.runtime.MappedFile;
import cortado.runtime.Storage;
import cortado.runtime.UserFiles;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.layers.Blobs;
import cortado.runtime.format.schema.Caffe.BlobProto;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.NetParameter;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Caffe's binary formats: a caffemodel's weights, and a binaryproto's single blob. */
public final class Caffemodel {
  private Caffemodel() {}

  public static Weights read(Storage storage, String name) {
    try (MappedFile file = storage.open(name)) {
      return read(file);
    }
  }

  /** Protobuf limits the file to 2 GiB. */
  public static Weights read(MappedFile file) {
    String source = file.name();
    UserFiles.requireWithinLimit(source, file.size());
    NetParameter net;
    try {
      net = NetParameter.parseFrom(file.slice(0, (int) file.size()));
    } catch (InvalidProtocolBufferException e) {
      throw UserFiles.damaged(source, "a caffemodel", e);
    }
    Stream<LayerParameter> legacy =
        net.getLayersList().stream()
            .map(
                old ->
                    LayerParameter.newBuilder()
                        .setName(old.hasLayer() ? old.getLayer().getName() : old.getName())
                        .addAllBlobs(
                            old.hasLayer() ? old.getLayer().getBlobsList() : old.getBlobsList())
                        .build());
    Weights weights = weights(source, Stream.concat(net.getLayerList().stream(), legacy).toList());
    if (weights.layers().isEmpty()) {
      throw new BadInputException(
          source
              + " is truncated or is not a caffemodel: its "
              + file.size()
              + " bytes hold no weights");
    }
    return weights;
  }

  /** Writes the weights of the net's layers, each layer once. */
  static byte[] encode(CaffeNet spec, Weights weights) {
    NetParameter.Builder net = NetParameter.newBuilder().setName(spec.name());
    Map<String, List<Blob>> left = new HashMap<>(weights.layers());
    UserFiles.requireWithinLimit("the caffemodel", weights.bytes());
    for (CaffeNet.Located located : spec.layers()) {
      LayerParameter layer = located.layer();
      List<Blob> blobs = NetFiles.holdsAFile(layer) ? null : left.remove(layer.getName());
      if (blobs != null) {
        net.addLayerBuilder()
            .setName(layer.getName())
            .setType(layer.getType())
            .addAllBottom(layer.getBottomList())
            .addAllTop(layer.getTopList())
            .addAllBlobs(blobs.stream().map(Caffemodel::proto).toList());
      }
    }
    return net.build().toByteArray();
  }

  static BlobProto parseBlob(String source, byte[] bytes) {
    try {
      BlobProto proto = BlobProto.parseFrom(bytes);
      var unused = Blobs.blob(proto);
      return proto;
    } catch (InvalidProtocolBufferException | IllegalArgumentException e) {
      throw UserFiles.damaged(source, "a binaryproto", e);
    }
  }

  static Weights weights(String source, List<LayerParameter> layers) {
    Map<String, List<Blob>> blobs = new LinkedHashMap<>();
    for (LayerParameter layer : layers) {
      try {
        if (layer.getBlobsCount() > 0) {
          blobs.put(layer.getName(), layer.getBlobsList().stream().map(Blobs::blob).toList());
        }
      } catch (IllegalArgumentException e) {
        throw new BadInputException(
            source + ": layer \"" + layer.getName() + "\": " + e.getMessage(), e);
      }
    }
    return new Weights(source, blobs);
  }

  static BlobProto proto(Blob blob) {
    BlobProto.Builder proto = BlobProto.newBuilder();
    IntStream.of(blob.shape().dims()).forEach(proto.getShapeBuilder()::addDim);
    for (float value : blob.values()) {
      proto.addData(value);
    }
    return proto.build();
  }
}
