package cortado.runtime.onnx;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.schema.Onnx.OnnxNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Sorts a graph's nodes into those that are folded and those that become layers, and refuses all
 * the others at once.
 */
final class Support {
  private final Predicate<String> stored;
  private final IdentityHashMap<OnnxNode, Operators.Operator> operators = new IdentityHashMap<>();
  private final Set<String> folded = new HashSet<>(Set.of(""));

  /**
   * {@code nodes} are in the order of the file, and {@code stored} tells the names of its tensors.
   */
  Support(String source, List<OnnxNode> nodes, Predicate<String> stored) {
    this.stored = stored;
    Set<String> notIndices = new HashSet<>();
    nodes.stream()
        .filter(node -> !node.getOperator().equals("Gather"))
        .forEach(node -> notIndices.addAll(node.getInputList()));
    Set<String> read =
        nodes.stream().flatMap(node -> node.getInputList().stream()).collect(Collectors.toSet());
    Map<String, List<OnnxNode>> refused = new TreeMap<>();
    for (OnnxNode node : nodes) {
      boolean flows = flows(node);
      String name = name(node);
      if (!flows) {
        folded.addAll(node.getOutputList());
      }
      // No layer rounds, but an embedding refuses an index that is not whole.
      if (flows
          && castsToIntegers(node)
          && (notIndices.contains(node.getOutput(0)) || !read.contains(node.getOutput(0)))) {
        name = "Cast to integers";
      }
      Operators.Operator operator = table(flows).get(name);
      if (operator != null) {
        operators.put(node, operator);
      } else {
        boolean otherwise = table(!flows).containsKey(name);
        refused
            .computeIfAbsent(
                name + (!otherwise ? "" : flows ? " of computed values" : " of constants"),
                unused -> new ArrayList<>())
            .add(node);
      }
    }
    if (!refused.isEmpty()) {
      throw new BadInputException(
          "%s has operators that Cortado cannot import: %s; expected only %s"
              .formatted(
                  source,
                  refused.entrySet().stream()
                      .map(kind -> kind.getKey() + " (" + where(kind.getValue()) + ")")
                      .collect(joining(", ")),
                  String.join(", ", Operators.AS_LAYERS.keySet())));
    }
  }

  Operators.Operator operator(OnnxNode node) {
    return requireNonNull(operators.get(node));
  }

  static boolean isStandard(String domain) {
    return domain.isEmpty() || domain.equals("ai.onnx");
  }

  /** A node needs no name, but its output has one. */
  static String label(OnnxNode node) {
    return "node \"" + (node.getName().isEmpty() ? node.getOutput(0) : node.getName()) + "\"";
  }

  /** Shape reads no values, and CastLike only those of its first input. */
  private boolean flows(OnnxNode node) {
    int read = Map.of("Shape", 0, "CastLike", 1).getOrDefault(name(node), node.getInputCount());
    return node.getInputList().stream().limit(read).anyMatch(stored.or(folded::contains).negate());
  }

  private static Map<String, Operators.Operator> table(boolean flows) {
    return flows ? Operators.AS_LAYERS : Operators.ON_CONSTANTS;
  }

  private static String name(OnnxNode node) {
    return (isStandard(node.getDomain()) ? "" : node.getDomain() + ".") + node.getOperator();
  }

  private static boolean castsToIntegers(OnnxNode node) {
    return name(node).equals("Cast")
        && node.getAttributeList().stream()
            .anyMatch(
                a ->
                    a.getName().equals("to")
                        && a.getInteger() != ElementType.FLOAT.code
                        && a.getInteger() != ElementType.DOUBLE.code);
  }

  private static String where(List<OnnxNode> nodes) {
    return label(nodes.get(0)) + (nodes.size() == 1 ? "" : " and " + (nodes.size() - 1) + " more");
  }
}
