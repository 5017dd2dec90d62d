package cortado.runtime.spec;

import com.google.protobuf.TextFormatParseInfoTree;
import cortado.runtime.spec.schema.Caffe.BlobShape;
import cortado.runtime.spec.schema.Caffe.InputParameter;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import cortado.runtime.spec.schema.Caffe.NetParameter;
import cortado.runtime.spec.schema.Caffe.NetState;
import cortado.runtime.spec.schema.Caffe.Phase;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A net's definition, for every phase. Immutable. */
public final class NetSpec implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int LEGACY_RANK = 4;

  private final String source;
  private final String text;
  private final NetParameter net;
  private final List<Located> layers;

  /** A layer and its place in the file, as the start of a message. */
  public record Located(LayerParameter layer, String place) implements Serializable {
    public static Located at(String fileAndLine, LayerParameter layer) {
      return new Located(layer, fileAndLine + ": layer \"" + layer.getName() + "\"");
    }

    public BadInputException fault(String problem) {
      return new BadInputException(place + ": " + problem);
    }
  }

  private NetSpec(String source, String text) {
    this.source = source;
    this.text = text;
    NetParameter.Builder parsed = NetParameter.newBuilder();
    TextFormatParseInfoTree places = Prototxt.parse(source, text, parsed);
    net = parsed.build();
    if (net.getLayersCount() > 0) {
      throw new BadInputException(
          place(places, "layers", 0)
              + ": the legacy \"layers\" format is not supported; expected \"layer\"");
    }
    List<Located> all = new ArrayList<>();
    for (int i = 0; i < net.getInputCount(); i++) {
      all.add(Located.at(place(places, "input", i), inputLayer(i, place(places, "input", i))));
    }
    for (int i = 0; i < net.getLayerCount(); i++) {
      all.add(Located.at(place(places, "layer", i), net.getLayer(i)));
    }
    if (all.isEmpty()) {
      throw new BadInputException(
          source + " defines no layers; expected at least one \"layer { ... }\"");
    }
    layers = List.copyOf(all);
  }

  /** Parses prototxt. {@code source} names the text in messages. */
  public static NetSpec parse(String source, String text) {
    return new NetSpec(source, text);
  }

  public static NetSpec parse(String source, byte[] utf8) {
    return new NetSpec(source, new String(utf8, StandardCharsets.UTF_8));
  }

  public static NetSpec read(Path file) {
    return parse(file.toString(), UserFiles.read(file));
  }

  public String source() {
    return source;
  }

  /** Returns the prototxt as it was given. */
  public String text() {
    return text;
  }

  public boolean forcesBackward() {
    return net.getForceBackward();
  }

  /** Returns the layers whose rules admit a phase, with the net's own inputs as Input layers. */
  public List<Located> layers(Phase phase) {
    NetState state = net.getState().toBuilder().setPhase(phase).build();
    return layers.stream().filter(layer -> Rules.admit(layer, state)).toList();
  }

  private LayerParameter inputLayer(int index, String place) {
    InputParameter.Builder input = InputParameter.newBuilder();
    int inputs = net.getInputCount();
    if (net.getInputShapeCount() == inputs && net.getInputDimCount() == 0) {
      input.addShape(net.getInputShape(index));
    } else if (net.getInputDimCount() == LEGACY_RANK * inputs && net.getInputShapeCount() == 0) {
      BlobShape.Builder shape = input.addShapeBuilder();
      net.getInputDimList()
          .subList(LEGACY_RANK * index, LEGACY_RANK * (index + 1))
          .forEach(dim -> shape.addDim(dim));
    } else if (net.getInputShapeCount() + net.getInputDimCount() > 0) {
      throw new BadInputException(
          "%s: %d input, %d input_shape and %d input_dim fields; expected one input_shape or four input_dim for each input"
              .formatted(place, inputs, net.getInputShapeCount(), net.getInputDimCount()));
    }
    String name = net.getInput(index);
    return LayerParameter.newBuilder()
        .setName(name)
        .setType("Input")
        .addTop(name)
        .setInputParam(input)
        .build();
  }

  /** A list in brackets has one location for all of its elements. */
  private String place(TextFormatParseInfoTree places, String field, int index) {
    var found = places.getLocations(NetParameter.getDescriptor().findFieldByName(field));
    return source + ":" + (found.get(Math.min(index, found.size() - 1)).getLine() + 1);
  }
}
