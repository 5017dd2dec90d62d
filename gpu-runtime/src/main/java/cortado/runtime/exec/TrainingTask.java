package cortado.runtime.exec;

import cortado.kernels.Precision;
import cortado.runtime.FloatSource;
import cortado.runtime.Weights;
import cortado.runtime.data.Field;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.Inputs;
import cortado.runtime.graph.Node;
import cortado.runtime.layout.StateLayout;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/** All that the driver and the workers of a fit agree on before it starts. */
public record TrainingTask(Blueprint blueprint, SolverSettings solver, long seed)
    implements Serializable {
  private static final int LONGEST_SETTING = 400;

  public List<Field> fields() {
    return Inputs.fields(blueprint);
  }

  /** Returns the number of floats in a {@link Trainer#state}. */
  public long stateSize() {
    return blueprint.state().size() + (long) solver.histories() * blueprint.state().learnedSize();
  }

  /** Returns the changing weights that a fit gives if it ends with a state. */
  public FloatSource outcomeOf(FloatSource state) {
    StateLayout layout = blueprint.state();
    int learned = layout.learnedSize();
    return solver.averages()
        ? FloatSource.joined(
            List.of(
                state.slice(state.size() - learned, learned),
                state.slice(learned, layout.size() - learned)))
        : state.slice(0, layout.size());
  }

  /** Returns all that defines the task as names and short texts, for comparing with another. */
  public Map<String, String> settings() {
    Map<String, String> settings = new LinkedHashMap<>();
    List<Node> nodes = blueprint.graph().nodes();
    for (Node node : nodes) {
      settings.merge(key(node), definition(node) + rate(node), String::concat);
    }
    settings.put(
        "the order of the layers", shortened(nodes.stream().map(Node::name).toList().toString()));
    settings.putAll(solver.fields());
    settings.put("seed", String.valueOf(seed));
    if (blueprint.precision() != Precision.FP32) {
      settings.put("precision", blueprint.precision().name().toLowerCase(Locale.ROOT));
    }
    return settings;
  }

  /** Whether another task's {@link #settings} have this very layer, at any rate. */
  public static boolean hasLayer(Map<String, String> settings, Node node) {
    return settings.getOrDefault(key(node), "").startsWith(definition(node));
  }

  private static String key(Node node) {
    return "layer \"" + node.name() + "\"";
  }

  private static String definition(Node node) {
    return "{ " + shortened(node.layer().definition()) + "}";
  }

  private static String rate(Node node) {
    return node.frozen()
        ? ", frozen,"
        : node.rateFactor() == 1 ? "" : ", at " + node.rateFactor() + " times the rate,";
  }

  /** A layer may hold a whole mean image. */
  private static String shortened(String text) {
    return text.length() <= LONGEST_SETTING
        ? text
        : "%s... (hash %s) "
            .formatted(
                text.substring(0, LONGEST_SETTING),
                UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8)));
  }

  /** Returns the task for a fit of that many steps, which some policies need to know. */
  public TrainingTask endingAt(long steps) {
    return new TrainingTask(blueprint, solver.endingAt(steps), seed);
  }

  /**
   * Returns the flat weights to start from: the given layers, and the others from their fillers.
   */
  public float[] initialWeights(Weights given) {
    return blueprint.parameters().initial(given, seed);
  }

  /** Returns the outcome of a fit, unless its last step left the weights broken. */
  public Weights result(FloatSource flat) {
    blueprint.parameters().requireFinite(flat);
    String source = "the fitted model";
    return hasWeightsOffHeap()
        ? blueprint.parameters().weightsOffHeap(source, flat)
        : blueprint.parameters().weights(source, flat);
  }

  /** Whether the net is of the large kind, whose weights lie outside the heap before and after. */
  public boolean hasWeightsOffHeap() {
    return GroupLimit.applies(blueprint);
  }
}
