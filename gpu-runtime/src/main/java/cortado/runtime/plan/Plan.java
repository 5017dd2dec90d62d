package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Constants;
import cortado.kernels.Literal;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Ratio;
import cortado.runtime.autograd.RowGradient;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Step;
import cortado.runtime.autograd.Tape;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Route;
import cortado.runtime.layout.BatchMoments;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Report;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** A program's operations, over buffers that have no memory yet. Only this package changes it. */
public final class Plan {
  public final Tape tape = new Tape();

  // The buffers that outlive the program.
  public final Buffer weights = new Buffer("weights");
  public final Buffer gradients = new Buffer("gradients");
  public final Tensor key = Tensor.of(new Buffer("random key"), 0, Shape.of(2));
  public final Map<String, Tensor> inputs = new LinkedHashMap<>();

  /** The gradient of each of {@link GradientLayout#tables}, by its offset in the weights. */
  public final Map<Integer, RowGradient> rowGradients = new HashMap<>();

  /** The offsets of the learned parameters that only lookups read, if the gradient is all flat. */
  final Set<Integer> lookedUp = new HashSet<>();

  public final Map<Edge, Tensor> outputs = new LinkedHashMap<>();
  public final Map<String, Tensor> inputGradients = new LinkedHashMap<>();
  public final Map<Edge, Shape> shapes = new LinkedHashMap<>();
  final Map<Edge, Lineage> lineages = new HashMap<>();

  /** Where the axes of each of a layer's inputs go, by the index of its node. */
  final Map<Integer, List<Route>> routes = new HashMap<>();

  /** The selector of each Filter, by the index of its node, in the order of the layers. */
  final Map<Integer, Edge> selectors = new LinkedHashMap<>();

  /** The layers whose result would change if the batch were split among workers. */
  final Set<Node> wholeBatchLayers = new LinkedHashSet<>();

  final List<Report.Term> losses = new ArrayList<>();
  final Map<String, Ratio> metrics = new LinkedHashMap<>();
  final List<Report.Fault> faults = new ArrayList<>();
  boolean drawsRandomly;

  /** The steps that run once for all programs, in order. */
  final List<Step> hoisted = new ArrayList<>();

  /** Whether the program reads {@link #key}. */
  public boolean drawsRandomly() {
    return drawsRandomly;
  }

  /** Returns the row indices of each Filter that an output has come through, in order. */
  public List<Tensor> selections(Edge output) {
    return requireNonNull(lineages.get(output)).selections();
  }

  /** Returns the literals that are still read after the passes, each with its buffer. */
  public Map<Literal, Buffer> literalsInUse() {
    var uses = new Uses(this);
    Map<Literal, Buffer> used = new LinkedHashMap<>(tape.literals());
    used.values().removeIf(buffer -> uses.readers(buffer).isEmpty() && !uses.isVisible(buffer));
    return used;
  }

  /** Gives the hoisted results their memory, and computes those that no other program has. */
  public void bindHoisted(Constants constants, Backend backend) {
    Hoisting.bind(this, constants, backend);
  }

  public Report report() {
    List<BatchMoments> moments =
        tape.steps(Stage.STATISTICS).stream()
            .map(step -> BatchMoments.of((Op.RunningStatistics) step.op()))
            .toList();
    return new Report(tape.report().size(), losses, metrics, faults, moments);
  }

  List<Step> steps() {
    return Stream.of(Stage.values()).flatMap(stage -> tape.steps(stage).stream()).toList();
  }

  /** Returns, for each backward step, how far into the flat gradient it or a later one reaches. */
  public int[] gradientEnds() {
    List<Step> backward = tape.steps(Stage.BACKWARD);
    int[] ends = new int[backward.size()];
    for (int i = ends.length - 1, end = 0; i >= 0; i--) {
      for (Tensor tensor : Operands.of(backward.get(i).op()).all()) {
        end = tensor.buffer().equals(gradients) ? Math.max(end, tensor.end()) : end;
      }
      ends[i] = end;
    }
    return ends;
  }

  /** Returns the buffers that the host reads or writes between stages. */
  Set<Buffer> results() {
    Stream<Tensor> selections =
        outputs.keySet().stream().flatMap(edge -> selections(edge).stream());
    Set<Buffer> results = new LinkedHashSet<>(List.of(tape.report()));
    Stream.of(outputs.values().stream(), inputGradients.values().stream(), selections)
        .flatMap(tensors -> tensors)
        .forEach(tensor -> results.add(tensor.buffer()));
    return results;
  }

  /** Returns the buffers that belong to the net and not to this program. */
  Set<Buffer> external() {
    Set<Buffer> external = new HashSet<>(List.of(weights, gradients, key.buffer()));
    inputs.values().forEach(tensor -> external.add(tensor.buffer()));
    for (RowGradient gradient : rowGradients.values()) {
      external.addAll(List.of(gradient.indices().buffer(), gradient.rows().buffer()));
    }
    hoisted.forEach(step -> external.add(Operands.of(step.op()).outputs().get(0).buffer()));
    return external;
  }
}
