package cortado.runtime.model;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.layers.SparseInnerProduct;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Lengths;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.Port;
import cortado.runtime.graph.Role;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.pixels.Augmentation;
import cortado.runtime.pixels.Preprocessing;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A user's net whose input only dense layers read, in a form that takes that input as the (index,
 * value) pairs of its values that are not 0. It computes the same. Only fits and scoring see this
 * form: a model holds, saves and exports the net as it was given.
 *
 * @param width the number of values in a whole row of the input
 */
public record SparseInputNet(NetSpec dense, String input, int width) implements NetSpec {
  /** The indices are floats. */
  private static final int MAX_WIDTH = 1 << 24;

  /** Returns the sparse form of a net, if just one of its inputs allows it. */
  public static Optional<SparseInputNet> of(NetSpec dense) {
    Graph graph = dense.graph(Phase.TEST);
    List<SparseInputNet> forms =
        graph.inputs().stream()
            .filter(
                edge ->
                    graph.nodes().stream()
                        .anyMatch(
                            node -> node.role() == Role.DENSE && node.inputs().contains(edge)))
            .map(edge -> new SparseInputNet(dense, edge.name(), widthOf(graph, edge)))
            .filter(form -> Stream.of(Phase.values()).map(dense::graph).allMatch(form::fits))
            .toList();
    return forms.size() == 1 ? Optional.of(forms.get(0)) : Optional.empty();
  }

  /** Returns a net as it was given, if it is in this form, and otherwise as it is. */
  public static TrainedNet restored(TrainedNet net) {
    return net.spec() instanceof SparseInputNet form
        ? new TrainedNet(form.dense, form.converted(net.weights(), false), net.images())
        : net;
  }

  /** Whether any weights that the input's readers are given have the shapes that they declare. */
  public boolean takes(Weights weights) {
    return Stream.of(Phase.values())
        .flatMap(phase -> readers(phase).stream())
        .allMatch(
            node ->
                weights.layers().getOrDefault(node.name(), List.of()).stream()
                    .limit(1)
                    .allMatch(
                        blob ->
                            blob.shape()
                                .squeezed()
                                .equals(sparse(node).orElseThrow().denseShape().squeezed())));
  }

  /** Returns this form with weights of the dense one that it {@link #takes}. */
  public TrainedNet with(Weights weights) {
    return new TrainedNet(this, converted(weights, true));
  }

  /** Returns the layers of the dense form that read the input in a phase. */
  public List<Node> readers(Phase phase) {
    return readers(dense.graph(phase));
  }

  @Override
  public Graph graph(Phase phase) {
    Graph graph = dense.graph(phase);
    Edge edge = graph.input(input);
    return graph.map(
        node -> {
          if (node.index() == edge.node()) {
            return node.with(new Pairs((Input) node.layer(), edge.output()));
          }
          return node.inputs().contains(edge) ? node.with(sparse(node).orElseThrow()) : node;
        });
  }

  @Override
  public String source() {
    return dense.source();
  }

  @Override
  public String name() {
    return dense.name();
  }

  @Override
  public List<String> layerNames() {
    return dense.layerNames();
  }

  @Override
  public List<String> inputNames() {
    return dense.inputNames();
  }

  @Override
  public List<Map.Entry<String, List<ParameterOptions>>> parameterOptions() {
    return dense.parameterOptions();
  }

  @Override
  public NetSpec withHead(String layer, int outputs) {
    return new SparseInputNet(dense.withHead(layer, outputs), input, width);
  }

  @Override
  public OptionalInt batchSize(boolean training) {
    return dense.batchSize(training);
  }

  @Override
  public Set<String> masks() {
    return dense.masks();
  }

  private static int widthOf(Graph graph, Edge input) {
    Shape shape = graph.port(input).shape();
    return shape.rank() < 2 ? 0 : shape.count(1, shape.rank());
  }

  private boolean fits(Graph graph) {
    if (width == 0
        || width > MAX_WIDTH
        || graph.inputs().stream().noneMatch(edge -> edge.name().equals(input))) {
      return false;
    }
    Edge edge = graph.input(input);
    return widthOf(graph, edge) == width
        && graph.port(edge).lengths() == Lengths.FIXED
        && graph.preprocessing(edge).isEmpty()
        && graph.nodes().stream().noneMatch(node -> node.role() == Role.TIME_MAJOR)
        && readers(graph).stream().allMatch(node -> sparse(node).isPresent());
  }

  private List<Node> readers(Graph graph) {
    Edge edge = graph.input(input);
    return graph.nodes().stream().filter(node -> node.inputs().contains(edge)).toList();
  }

  private Optional<SparseInnerProduct> sparse(Node node) {
    return SparseInnerProduct.of(node.layer(), width);
  }

  private Weights converted(Weights weights, boolean toSparse) {
    Map<String, List<Blob>> layers = new LinkedHashMap<>(weights.layers());
    Map<String, SparseInnerProduct> readers = new HashMap<>();
    for (Phase phase : Phase.values()) {
      readers(phase).forEach(node -> readers.put(node.name(), sparse(node).orElseThrow()));
    }
    readers.forEach(
        (name, layer) -> {
          List<Blob> blobs = new ArrayList<>(layers.getOrDefault(name, List.of()));
          Shape shape = layer.denseShape();
          Shape table = Shape.of(shape.dim(1), shape.dim(0));

          if (layer.transposes() && !blobs.isEmpty()) {
            // An old caffemodel pads the matrix to four axes.
            blobs.set(0, new Blob(toSparse ? shape : table, blobs.get(0).values()).transposed());
            layers.put(name, List.copyOf(blobs));
          }
        });
    return new Weights(weights.source(), layers);
  }

  /** An input layer, one of whose outputs is fed as pairs. */
  private record Pairs(Input dense, int paired) implements Input {
    @Override
    public Port port(int output) {
      Port port = dense.port(output);
      return output == paired
          ? new Port(Shape.of(port.shape().dim(0), 2), DataType.FLOAT32, Lengths.PACKED, 0)
          : port;
    }

    @Override
    public DataType type(int output) {
      return dense.type(output);
    }

    @Override
    public String type() {
      return dense.type();
    }

    @Override
    public boolean isPacked(int output) {
      return output == paired || dense.isPacked(output);
    }

    /** The sparse input has no dense values, so it cannot be an output. */
    @Override
    public boolean names(int output) {
      return output != paired;
    }

    @Override
    public String definition() {
      return "sparse " + dense.definition();
    }

    @Override
    public Optional<Preprocessing> preprocessing(int output) {
      return dense.preprocessing(output);
    }

    @Override
    public Optional<Augmentation> augmentation(int output) {
      return dense.augmentation(output);
    }

    @Override
    public Input augmented(int output, int margin, int shift, boolean mirror) {
      return new Pairs(dense.augmented(output, margin, shift, mirror), paired);
    }
  }
}
