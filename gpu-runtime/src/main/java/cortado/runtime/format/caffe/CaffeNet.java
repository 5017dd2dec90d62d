package cortado.runtime.format.caffe;

import com.google.protobuf.TextFormat;
import com.google.protobuf.TextFormatParseInfoTree;
import cortado.runtime.BadInputException;
import cortado.runtime.UserFiles;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.layers.CaffeLayer;
import cortado.runtime.format.caffe.layers.LayerTypes;
import cortado.runtime.format.schema.Caffe;
import cortado.runtime.format.schema.Caffe.ConvolutionParameter;
import cortado.runtime.format.schema.Caffe.FillerParameter;
import cortado.runtime.format.schema.Caffe.InnerProductParameter;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.NetParameter;
import cortado.runtime.format.schema.Caffe.NetState;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A prototxt's net, for every phase, with any legacy forms brought up to date. Immutable. */
public final class CaffeNet implements NetSpec {
  private static final long serialVersionUID = 1;

  private final String source;
  private final NetParameter header;
  private final List<Located> layers;

  /** A layer and its file and line. */
  public record Located(LayerParameter layer, String line) implements Serializable {
    public BadInputException fault(String problem) {
      return new BadInputException(line + ": layer \"" + layer.getName() + "\": " + problem);
    }

    public Located edited(Consumer<LayerParameter.Builder> edit) {
      LayerParameter.Builder builder = layer.toBuilder();
      edit.accept(builder);
      return new Located(builder.build(), line);
    }
  }

  private CaffeNet(String source, NetParameter header, List<Located> layers) {
    this.source = source;
    this.header = header;
    this.layers = List.copyOf(layers);
  }

  /** Parses prototxt. {@code source} names the text in messages. */
  public static CaffeNet parse(String source, String text) {
    NetParameter.Builder net = NetParameter.newBuilder();
    try {
      TextFormatParseInfoTree places = Prototxt.parse(source, text, net);
      return of(source, net.build(), places);
    } catch (BadInputException e) {
      // A layer of an unknown type has unknown options too, but its type is the cause.
      NetParameter.Builder known = NetParameter.newBuilder();
      Prototxt.parseKnownFields(text, known)
          .ifPresent(places -> Wiring.requireKnownTypes(of(source, known.build(), places).layers));
      throw e;
    }
  }

  public static CaffeNet parse(String source, byte[] utf8) {
    return parse(source, new String(utf8, StandardCharsets.UTF_8));
  }

  public static CaffeNet read(Path file) {
    return parse(file.toString(), UserFiles.read(file));
  }

  /** Takes layers that were made in code or from another format. */
  public static CaffeNet of(String source, String name, List<Located> layers) {
    NetParameter.Builder header = NetParameter.newBuilder();
    return new CaffeNet(source, (name.isEmpty() ? header : header.setName(name)).build(), layers);
  }

  /** Takes a parsed net, and where its fields stood in {@code source}. */
  public static CaffeNet of(String source, NetParameter net, TextFormatParseInfoTree places) {
    // A list in brackets has one location for all of its elements.
    BiFunction<String, Integer, String> line =
        (field, index) -> {
          var found = places.getLocations(NetParameter.getDescriptor().findFieldByName(field));
          return source + ":" + (found.get(Math.min(index, found.size() - 1)).getLine() + 1);
        };
    if (net.getLayerCount() > 0 && net.getLayersCount() > 0) {
      throw new BadInputException(
          "%s: the legacy \"layers\" is mixed with \"layer\" (at %s); expected only one of them"
              .formatted(line.apply("layers", 0), line.apply("layer", 0)));
    }
    List<Located> all = new ArrayList<>();
    for (int i = 0; i < net.getInputCount(); i++) {
      all.add(Legacy.input(net, i, line.apply("input", i)));
    }
    for (int i = 0; i < net.getLayersCount(); i++) {
      all.add(Legacy.layer(net.getLayers(i), line.apply("layers", i)));
    }
    for (int i = 0; i < net.getLayerCount(); i++) {
      all.add(new Located(net.getLayer(i), line.apply("layer", i)));
    }
    if (all.isEmpty()) {
      throw new BadInputException(
          source + " defines no layers; expected at least one \"layer { ... }\"");
    }
    NetParameter header =
        net.toBuilder()
            .clearInput()
            .clearInputDim()
            .clearInputShape()
            .clearLayer()
            .clearLayers()
            .build();
    return new CaffeNet(source, header, all.stream().map(Legacy::transformation).toList());
  }

  @Override
  public String source() {
    return source;
  }

  @Override
  public String name() {
    return header.getName();
  }

  /** Returns the net as prototxt, in the current format. */
  public String text() {
    return TextFormat.printer()
        .printToString(
            header.toBuilder().addAllLayer(layers.stream().map(Located::layer).toList()));
  }

  /** Returns the layer types and the options in the net that are Cortado's and not Caffe's. */
  public Set<String> extensions() {
    return layers.stream()
        .flatMap(located -> Extensions.of(located.layer()))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** Whether it has a layer that came with version 4 of saved models. */
  public boolean hasSequenceModelLayers() {
    return !Collections.disjoint(extensions(), Extensions.OF_SEQUENCE_MODELS);
  }

  boolean forcesBackward() {
    return header.getForceBackward();
  }

  public List<Located> layers() {
    return layers;
  }

  @Override
  public List<String> layerNames() {
    return layers.stream().map(layer -> layer.layer().getName()).toList();
  }

  @Override
  public List<String> inputNames() {
    return layers.stream()
        .map(Located::layer)
        .filter(InputLayers::isInput)
        .flatMap(layer -> layer.getTopList().stream())
        .distinct()
        .toList();
  }

  /** Returns the layers whose rules admit a phase. */
  public List<Located> layers(Phase phase) {
    return PhaseRules.admitted(
        layers, header.getState().toBuilder().setPhase(encoded(phase)).build());
  }

  /** Returns the net with each layer replaced. */
  public CaffeNet map(UnaryOperator<Located> edit) {
    return new CaffeNet(source, header, layers.stream().map(edit).toList());
  }

  /** Returns the net with each layer replaced by any number of them. */
  CaffeNet flatMap(Function<Located, Stream<Located>> edit) {
    return new CaffeNet(source, header, layers.stream().flatMap(edit).toList());
  }

  /** Returns the net with these stages and levels built in, so that its rules name only phases. */
  public CaffeNet inStates(NetState train, NetState test) {
    List<Located> training =
        PhaseRules.admitted(
            layers,
            header.getState().toBuilder().mergeFrom(train).setPhase(Caffe.Phase.TRAIN).build());
    List<Located> testing =
        PhaseRules.admitted(
            layers,
            header.getState().toBuilder().mergeFrom(test).setPhase(Caffe.Phase.TEST).build());
    List<Located> kept =
        layers.stream()
            .filter(layer -> training.contains(layer) || testing.contains(layer))
            .map(
                layer ->
                    layer.edited(
                        edit -> {
                          edit.clearInclude().clearExclude();
                          if (training.contains(layer) != testing.contains(layer)) {
                            edit.addIncludeBuilder()
                                .setPhase(
                                    training.contains(layer)
                                        ? Caffe.Phase.TRAIN
                                        : Caffe.Phase.TEST);
                          }
                        }))
            .toList();
    return new CaffeNet(source, header.toBuilder().clearState().build(), kept);
  }

  /** Returns the batch size of a phase's first data layer. */
  @Override
  public OptionalInt batchSize(boolean training) {
    return layers(training ? Phase.TRAIN : Phase.TEST).stream()
        .mapToInt(layer -> InputLayers.batchSize(layer.layer()))
        .filter(size -> size > 0)
        .findFirst();
  }

  @Override
  public Graph graph(Phase phase) {
    return Wiring.of(this, phase);
  }

  @Override
  public List<Map.Entry<String, List<ParameterOptions>>> parameterOptions() {
    return layers.stream()
        .map(Located::layer)
        .map(layer -> Map.entry(layer.getName(), new CaffeLayer(layer, false).parameters()))
        .toList();
  }

  /** Only a frozen Bias layer may hold minus infinity. */
  @Override
  public Set<String> masks() {
    return layers.stream()
        .map(Located::layer)
        .filter(layer -> LayerTypes.addsBias(layer) && layer.getParamCount() > 0)
        .filter(layer -> layer.getParam(0).getLrMult() == 0)
        .map(LayerParameter::getName)
        .collect(Collectors.toSet());
  }

  @Override
  public CaffeNet withHead(String name, int outputs) {
    return map(
        located ->
            located.layer().getName().equals(name)
                ? located.edited(layer -> resize(layer, outputs))
                : located);
  }

  /** A deployed net has no fillers, so the head gets one. */
  private static void resize(LayerParameter.Builder layer, int outputs) {
    FillerParameter xavier = FillerParameter.newBuilder().setType("xavier").build();
    if (layer.hasInnerProductParam()) {
      InnerProductParameter.Builder p = layer.clearBlobs().getInnerProductParamBuilder();
      p.setNumOutput(outputs).setWeightFiller(p.hasWeightFiller() ? p.getWeightFiller() : xavier);
    } else if (layer.hasConvolutionParam()) {
      ConvolutionParameter.Builder p = layer.clearBlobs().getConvolutionParamBuilder();
      p.setNumOutput(outputs).setWeightFiller(p.hasWeightFiller() ? p.getWeightFiller() : xavier);
    }
  }

  static Caffe.Phase encoded(Phase phase) {
    return phase == Phase.TRAIN ? Caffe.Phase.TRAIN : Caffe.Phase.TEST;
  }

  /** Returns this net with the weights that the prototxt itself holds. */
  public TrainedNet withOwnWeights() {
    return new TrainedNet(this, weights());
  }

  /** Returns the weights that the prototxt itself holds. */
  public Weights weights() {
    return Caffemodel.weights(
        source,
        layers.stream().map(Located::layer).filter(layer -> !NetFiles.holdsAFile(layer)).toList());
  }
}
