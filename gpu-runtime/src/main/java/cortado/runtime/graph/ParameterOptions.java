package cortado.runtime.graph;

import java.io.Serializable;
import org.jspecify.annotations.Nullable;

/**
 * How one parameter of a layer is trained.
 *
 * @param sharedName layers that give the same name share the parameter; empty for one of its own
 * @param rateFactor on the learning rate; null for 1, or for what a layer that shares it gives
 * @param decayFactor likewise on the weight decay
 * @param anyShape whether a shared parameter needs only the same count here
 */
public record ParameterOptions(
    String sharedName, @Nullable Float rateFactor, @Nullable Float decayFactor, boolean anyShape)
    implements Serializable {
  public static final ParameterOptions DEFAULT = new ParameterOptions("", null, null, false);
  public static final ParameterOptions FIXED = new ParameterOptions("", 0f, 0f, false);
}
