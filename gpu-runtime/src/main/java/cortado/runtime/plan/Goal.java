package cortado.runtime.plan;

import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import java.io.Serializable;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a program is for. Layers that it does not need are left out.
 *
 * @param outputs the blobs to keep for reading
 * @param metrics the outputs whose sums and counts go into the report
 * @param losses whether the outputs with loss weights are computed and reported
 * @param seeded the outputs whose gradient is fed in, as the input {@code seed/<name>}
 */
public record Goal(
    List<Edge> outputs, List<Edge> metrics, boolean losses, Gradients gradients, List<Edge> seeded)
    implements Serializable {
  /** What to differentiate with respect to. */
  public enum Gradients {
    NONE,
    PARAMETERS,
    /** Also the inputs that {@code force_backward} or {@code propagate_down: true} asks for. */
    PARAMETERS_AND_INPUTS
  }

  public static Goal inference(List<Edge> outputs) {
    return new Goal(outputs, List.of(), false, Gradients.NONE, List.of());
  }

  public static Goal training(List<Edge> metrics) {
    return new Goal(List.of(), metrics, true, Gradients.PARAMETERS, List.of());
  }

  public static String seedOf(Edge output) {
    return "seed/" + output.name();
  }

  /** Returns every edge that has to be computed. */
  public Set<Edge> edges(Graph graph) {
    return graph.ancestry(
        Stream.of(outputs, metrics, losses ? graph.losses() : List.<Edge>of())
            .flatMap(List::stream)
            .toList());
  }
}
