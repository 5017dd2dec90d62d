package cortado.runtime.program;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.DataType;
import cortado.kernels.Device;
import cortado.kernels.Memory;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Input;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Port;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.Plan;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Gradient caching (Gao et al., 2021), for a loss that {@link Layer#comparesRows} of a batch that
 * lies in parts or on several workers. The graph is cut before that layer. Each part computes its
 * rows up to the cut, every worker computes the rest on all rows, and each part's backward pass
 * starts from its share of the gradient at the cut.
 */
final class WholeBatchLoss implements AutoCloseable {
  /** A blob at the cut, with its shape for one row of the batch. */
  private record Crossing(Edge edge, Shape row) {}

  private final Backend backend;
  private final List<Crossing> cut;
  private final Goal upToCut;
  private final Net rest;

  /** The floats that one row has in all blobs at the cut. */
  private final int width;

  /** Each part's rows at the cut. */
  private final List<float[]> parts = new ArrayList<>();

  /** The gradient of the first blob at the cut, for each part. */
  private final List<float[]> seeds = new ArrayList<>();

  WholeBatchLoss(Blueprint blueprint, Device device, Backend backend, Memory weights) {
    this.backend = backend;
    Graph graph = blueprint.graph();
    Goal goal = blueprint.goal();
    int first = blueprint.comparingLayer().orElseThrow().index();
    List<Edge> edges =
        graph.nodes().stream()
            .skip(first)
            .flatMap(node -> node.inputs().stream())
            .filter(edge -> edge.node() < first)
            .distinct()
            .toList();
    int planned = blueprint.rows(blueprint.inputs().keySet().iterator().next());
    cut =
        edges.stream()
            .map(
                e ->
                    new Crossing(
                        e, blueprint.shape(e).with(0, blueprint.shape(e).dim(0) / planned)))
            .toList();
    width = cut.stream().mapToInt(crossing -> crossing.row.count()).sum();
    boolean learns = goal.gradients() != Goal.Gradients.NONE;
    upToCut = new Goal(edges, List.of(), false, goal.gradients(), edges.subList(0, learns ? 1 : 0));
    Goal.Gradients gradients = learns ? Goal.Gradients.PARAMETERS_AND_INPUTS : Goal.Gradients.NONE;
    var after =
        new Blueprint(
            graph.map(this::fedAtCut),
            new Goal(List.of(), goal.metrics(), true, gradients, List.of()));
    rest =
        new Net(
            after.withPrecision(blueprint.precision().name().toLowerCase(Locale.ROOT)),
            device,
            backend,
            weights);
  }

  /** Returns what each part is planned for. Its report is the start of the whole net's. */
  Goal goal() {
    return upToCut;
  }

  /** Takes the next part's rows from its forward pass. */
  void keep(Plan plan) {
    List<float[]> blobs =
        cut.stream()
            .map(
                crossing ->
                    Transfers.read(backend, requireNonNull(plan.outputs.get(crossing.edge))))
            .toList();
    int rows = blobs.get(0).length / cut.get(0).row.count();
    FloatBuffer joined = FloatBuffer.allocate(rows * width);
    for (int row = 0; row < rows; row++) {
      for (int i = 0; i < cut.size(); i++) {
        int count = cut.get(i).row.count();
        joined.put(blobs.get(i), row * count, count);
      }
    }
    parts.add(joined.array());
  }

  /**
   * Computes the loss on all workers' rows. The worker that has the batch's first row writes it to
   * the end of its report, so that the sum of the reports has it once.
   */
  void compute(long step, Exchange exchange, float[] report) {
    List<float[]> kept = List.copyOf(parts);
    parts.clear();
    FloatBuffer own = FloatBuffer.allocate(kept.stream().mapToInt(part -> part.length).sum());
    kept.forEach(own::put);
    Exchange.Gathered batch = exchange.gather(own.array());
    load(batch.all());
    float[] measured = rest.forward(step, 0, Exchange.ALONE);
    if (batch.from() == 0 && own.capacity() > 0) {
      System.arraycopy(measured, 0, report, report.length - measured.length, measured.length);
    }
    if (!upToCut.seeded().isEmpty()) {
      differentiate(kept, batch.from() / width);
    }
  }

  /** Writes a part's share of the gradient at the cut, from which its backward pass starts. */
  void seed(int part, Plan plan) {
    Tensor seed = requireNonNull(plan.inputs.get(Goal.seedOf(cut.get(0).edge)));
    Transfers.write(backend, seeds.get(part), seed);
  }

  private void load(float[] all) {
    int rows = all.length / width;
    int at = 0;
    for (Crossing crossing : cut) {
      int count = crossing.row.count();
      FloatBuffer values = FloatBuffer.allocate(rows * count);
      for (int row = 0; row < rows; row++) {
        values.put(row * count, all, row * width + at, count);
      }
      rest.load(crossing.edge.name(), crossing.row.with(0, rows * crossing.row.dim(0)), values);
      at += count;
    }
  }

  private void differentiate(List<float[]> kept, int firstRow) {
    rest.backward();
    Crossing first = cut.get(0);
    float[] gradient = requireNonNull(rest.inputGradients().get(first.edge.name())).values();
    seeds.clear();
    int from = firstRow * first.row.count();
    for (float[] part : kept) {
      int to = from + part.length / width * first.row.count();
      seeds.add(Arrays.copyOfRange(gradient, from, to));
      from = to;
    }
  }

  private Node fedAtCut(Node node) {
    return cut.stream()
        .filter(crossing -> crossing.edge.node() == node.index())
        .map(
            crossing ->
                Node.of(
                    node.index(),
                    node.name(),
                    node.place(),
                    new Cached(crossing.row),
                    List.of(),
                    List.of(crossing.edge.name())))
        .findFirst()
        .orElse(node);
  }

  @Override
  public void close() {
    rest.close();
  }

  private record Cached(Shape row) implements Input {

    @Override
    public String definition() {
      return toString();
    }

    @Override
    public Port port(int output) {
      return Port.fixed(row, DataType.FLOAT32);
    }

    @Override
    public Input augmented(int output, int margin, int shift, boolean mirror) {
      throw new IllegalStateException("a cached blob holds no images");
    }
  }
}
