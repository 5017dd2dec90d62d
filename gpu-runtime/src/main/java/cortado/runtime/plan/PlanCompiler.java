package cortado.runtime.plan;

import cortado.kernels.Backend;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Lengths;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Makes a blueprint's plans for one backend, and runs the optimising passes on them. */
public final class PlanCompiler {
  private final Blueprint blueprint;
  private final BackendTraits target;
  private @Nullable Predicate<Op> hoistable;

  /** With {@code fixedWeights}, what is computed from the weights alone is computed only once. */
  public PlanCompiler(Blueprint blueprint, Backend backend, boolean fixedWeights) {
    this.blueprint = blueprint;
    target = BackendTraits.of(backend, fixedWeights);
  }

  /**
   * Returns the plan that is run.
   *
   * @param kept how many rows each Filter keeps, by the index of its node; all of them if absent
   */
  public Plan compile(Goal goal, Map<String, Shape> inputs, Map<Integer, Integer> kept) {
    if (hoistable == null) {
      hoistable = findHoistable();
    }
    return optimised(blueprint, new Planner.Request(goal, inputs, kept, target), hoistable);
  }

  static Plan optimised(Blueprint blueprint, Planner.Request request) {
    return optimised(blueprint, request, op -> true);
  }

  private static Plan optimised(
      Blueprint blueprint, Planner.Request request, Predicate<Op> hoistable) {
    BackendTraits target = request.target();
    Plan plan = blueprint.plan(request);
    Pruning.apply(plan);
    if (target.fixedWeights()) {
      Hoisting.apply(plan, hoistable);
    }
    Fusion.apply(plan, target.fusesGelu());
    if (Narrowing.apply(plan, target.bfloat16()) && target.fixedWeights()) {
      Hoisting.apply(plan, hoistable);
    }
    return plan;
  }

  /**
   * Where rows differ in length, only what the blueprint's own shapes hoist is hoisted. Anything
   * else, like a part of a table of positions, would be kept once for every length.
   */
  private Predicate<Op> findHoistable() {
    Graph graph = blueprint.graph();
    boolean ragged =
        graph.inputs().stream()
            .anyMatch(
                edge ->
                    blueprint.inputs().containsKey(edge.name())
                        && graph.port(edge).lengths() != Lengths.FIXED);
    return target.fixedWeights() && ragged
        ? Hoisting.like(optimised(blueprint, blueprint.request(target)))
        : op -> true;
  }
}
