package cortado.runtime.graph;

import cortado.runtime.autograd.Value;
import java.util.Optional;

/**
 * A layer's offer to compute its output with a scale and a shift of each channel folded in, so that
 * the next layer costs no pass of its own. The first computation is then never run.
 */
public interface Rescaler {
  /**
   * Returns {@code scale y + shift}, for vectors along axis 1, or nothing if that would not pay.
   */
  Optional<Value> apply(Value scale, Value shift);
}
