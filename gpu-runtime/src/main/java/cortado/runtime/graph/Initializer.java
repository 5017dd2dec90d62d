package cortado.runtime.graph;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import java.io.Serializable;
import java.util.Arrays;
import java.util.SplittableRandom;

/** The rule for a parameter's first values. */
public interface Initializer extends Serializable {

  float[] fill(Shape shape, SplittableRandom random);

  /** Throws {@link IllegalArgumentException} if it cannot fill that shape. */
  default void check(Shape shape) {}

  /** One value throughout. */
  record Constant(float value) implements Initializer {
    @Override
    public float[] fill(Shape shape, SplittableRandom random) {
      float[] values = new float[shape.count()];
      Arrays.fill(values, value);
      return values;
    }
  }

  /** Uniform within sqrt(3 / fan-in) of 0, for weights whose first axis is the outputs. */
  record Xavier() implements Initializer {
    @Override
    public float[] fill(Shape shape, SplittableRandom random) {
      double limit = Math.sqrt(3.0 / shape.count(Math.min(1, shape.rank()), shape.rank()));
      return Blob.of(shape, i -> limit * (2 * random.nextDouble() - 1)).values();
    }
  }
}
