package cortado.runtime.format.onnx.operators;

import java.util.HashSet;
import java.util.Set;

/** How a node has read its inputs, from which the import can tell whether it keeps rows apart. */
public final class InputUsage {
  /** An axis of one of the inputs. */
  public record Axis(int input, int axis) {}

  /** The inputs that are shapes, axes and other settings, and not values to compute with. */
  public final Set<Integer> settings = new HashSet<>();

  /** The axes along which a result depends on several places. */
  public final Set<Axis> mixed = new HashSet<>();

  /** The axes along which indices choose. */
  public final Set<Axis> picked = new HashSet<>();

  /** How often a loop has handed computed values on to its next turn. */
  public int carried;
}
