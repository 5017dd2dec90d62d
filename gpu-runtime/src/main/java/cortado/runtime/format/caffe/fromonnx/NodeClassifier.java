package cortado.runtime.format.caffe.fromonnx;

import static java.util.Objects.requireNonNull;

import cortado.runtime.BadInputException;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;

/**
 * Sorts a graph's nodes into those that are folded and those that become layers, and refuses all
 * the others at once.
 */
final class NodeClassifier {
  private final Predicate<String> stored;
  private final boolean oneRow;
  private final IdentityHashMap<OnnxNode, Conversions.Operator> operators = new IdentityHashMap<>();
  private final Set<String> folded = new HashSet<>(Set.of(""));

  /** The operators that read each value. */
  private final Map<String, Set<String>> readers = new HashMap<>();

  /** The values that a cast to integers reads, directly or through other nodes. */
  private final Set<String> truncated = new HashSet<>();

  /**
   * Sorts nodes that are in the order of the file.
   *
   * @param stored tells the names of the file's tensors
   * @param oneRow whether the file fixes the batch at 1
   */
  NodeClassifier(String source, List<OnnxNode> nodes, Predicate<String> stored, boolean oneRow) {
    this.stored = stored;
    this.oneRow = oneRow;
    for (OnnxNode node : nodes) {
      node.getInputList()
          .forEach(
              input -> readers.computeIfAbsent(input, unused -> new HashSet<>()).add(name(node)));
    }
    Map<String, List<OnnxNode>> refused = new TreeMap<>();
    for (OnnxNode node : nodes) {
      boolean flows = flows(node);
      String name = flows ? kind(node) : name(node);
      if (!flows) {
        folded.addAll(node.getOutputList());
      }
      Conversions.Operator operator = table(flows).get(name);
      if (operator != null) {
        operators.put(node, operator);
      } else {
        String only =
            !table(!flows).containsKey(name) ? "" : flows ? " of computed values" : " of constants";
        refused.computeIfAbsent(name + only, unused -> new ArrayList<>()).add(node);
      }
    }
    for (int i = nodes.size() - 1; i >= 0; i--) {
      OnnxNode node = nodes.get(i);
      if (flows(node) && (castsToIntegers(node) || isTruncatedLater(node))) {
        truncated.addAll(node.getInputList());
      }
    }
    if (!refused.isEmpty()) {
      throw new BadInputException(
          "%s has operators that Caffe's layers cannot express: %s; expected only %s"
              .formatted(
                  source,
                  Nodes.summary(refused),
                  String.join(", ", Conversions.AS_LAYERS.keySet())));
    }
  }

  Conversions.Operator operator(OnnxNode node) {
    return requireNonNull(operators.get(node));
  }

  /** Whether the node's result leads to a cast to integers, so that its last bit may count. */
  boolean isTruncatedLater(OnnxNode node) {
    return truncated.contains(node.getOutput(0));
  }

  boolean takesOneRow() {
    return oneRow;
  }

  /** Shape reads no values, and CastLike only those of its first input. */
  private boolean flows(OnnxNode node) {
    int read = Map.of("Shape", 0, "CastLike", 1).getOrDefault(name(node), node.getInputCount());
    return node.getInputList().stream().limit(read).anyMatch(stored.or(folded::contains).negate());
  }

  /** Returns the operator's name, or a longer one for a use of it that no layer can follow. */
  private String kind(OnnxNode node) {
    Set<String> next = readers.getOrDefault(node.getOutput(0), Set.of());
    // No layer rounds, but an embedding refuses an index that is not whole.
    if (castsToIntegers(node) && !next.equals(Set.of("Gather"))) {
      return "Cast to integers";
    }
    // It drops the batch axis, and later nodes count their axes without that.
    boolean blind =
        name(node).equals("Squeeze") && node.getInputCount() + node.getAttributeCount() == 1;
    return blind && oneRow && !next.isEmpty() ? "Squeeze without axes in a batch of 1" : name(node);
  }

  private static Map<String, Conversions.Operator> table(boolean flows) {
    return flows ? Conversions.AS_LAYERS : Conversions.ON_CONSTANTS;
  }

  private static String name(OnnxNode node) {
    return Nodes.operator(node);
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
}
