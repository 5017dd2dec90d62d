package cortado.runtime.format.caffe.layers;

import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.Role;

/** A type of layer: its options, its parameters, its shapes and its maths. It holds no state. */
interface LayerType {
  /** How many bottoms or tops are allowed. */
  record Arity(int min, int max) {
    public static final Arity ONE = exactly(1);

    public static Arity exactly(int count) {
      return new Arity(count, count);
    }

    public static Arity atLeast(int count) {
      return new Arity(count, Integer.MAX_VALUE);
    }

    public boolean allows(int count) {
      return count >= min && count <= max;
    }

    @Override
    public String toString() {
      return min == max
          ? "" + min
          : max == Integer.MAX_VALUE ? "at least " + min : min + " to " + max;
    }
  }

  default Arity bottoms() {
    return Arity.ONE;
  }

  default Arity tops(int bottoms) {
    return Arity.ONE;
  }

  /** A loss's first top has weight 1 by default, and exists even if the file names none. */
  default Role role() {
    return Role.OTHER;
  }

  /** False for labels, selectors and indices. */
  default boolean takesGradient(int bottom, int bottoms) {
    return true;
  }

  /** Whether a top depends on a bottom. Bottoms that no wanted top needs are not computed. */
  default boolean needs(int top, int bottom, int bottoms) {
    return true;
  }

  /** Whether the file says {@code engine: CAFFE}. */
  default boolean asksForOwnKernels(LayerParameter layer) {
    return false;
  }

  /** Checks the bottoms, declares the parameters in Caffe's order, and sets the tops. */
  void apply(CaffeContext context);
}
