package cortado.runtime.spec;

import com.google.protobuf.InvalidProtocolBufferException;
import cortado.kernels.Shape;
import cortado.runtime.spec.schema.Caffe.BlobProto;
import cortado.runtime.spec.schema.Caffe.BlobShape;
import cortado.runtime.spec.schema.Caffe.NetParameter;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Caffe's binary format for weights. */
public final class Caffemodel {
  private Caffemodel() {}

  public static Weights read(Path file) {
    return parse(file.toString(), UserFiles.read(file));
  }

  public static Weights parse(String source, byte[] bytes) {
    NetParameter net;
    try {
      net = NetParameter.parseFrom(bytes);
    } catch (InvalidProtocolBufferException e) {
      throw new BadInputException(
          source + " is truncated or is not a caffemodel: " + e.getMessage(), e);
    }
    Map<String, List<Blob>> layers = new LinkedHashMap<>();
    net.getLayerList().forEach(layer -> add(layers, source, layer.getName(), layer.getBlobsList()));
    net.getLayersList()
        .forEach(layer -> add(layers, source, layer.getName(), layer.getBlobsList()));
    return new Weights(source, layers);
  }

  /** Decodes one blob, whose shape may be in the legacy four-axis form. */
  public static Blob blob(BlobProto proto) {
    boolean legacy = proto.hasNum() || proto.hasChannels() || proto.hasHeight() || proto.hasWidth();
    Shape shape =
        legacy
            ? Shape.of(proto.getNum(), proto.getChannels(), proto.getHeight(), proto.getWidth())
            : shape(proto.getShape());
    boolean doubles = proto.getDoubleDataCount() > 0;
    float[] values = new float[doubles ? proto.getDoubleDataCount() : proto.getDataCount()];
    for (int i = 0; i < values.length; i++) {
      values[i] = doubles ? (float) proto.getDoubleData(i) : proto.getData(i);
    }
    return new Blob(shape, values);
  }

  public static Shape shape(BlobShape proto) {
    return Shape.checked(proto.getDimList().stream().mapToLong(dim -> dim).toArray());
  }

  private static void add(
      Map<String, List<Blob>> layers, String source, String name, List<BlobProto> blobs) {
    try {
      if (!blobs.isEmpty()) {
        layers.put(name, blobs.stream().map(Caffemodel::blob).toList());
      }
    } catch (IllegalArgumentException e) {
      throw new BadInputException(source + ": layer \"" + name + "\": " + e.getMessage(), e);
    }
  }
}
