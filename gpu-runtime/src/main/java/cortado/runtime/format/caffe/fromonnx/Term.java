package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.operators.Batched;
import java.util.Optional;
import java.util.function.DoubleUnaryOperator;
import java.util.function.IntToDoubleFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a name in an imported graph stands for. */
sealed interface Term {
  Shape shape();

  /** The type that the file gives the values, which are floats here. */
  ElementType type();

  /** Whether the values are integers, which divide as such. */
  default boolean whole() {
    return type().isWhole();
  }

  /** A top of a layer: values that depend on the inputs, with the rows along axis 0. */
  record Flow(NetDraft.Entry layer, Shape shape, ElementType type) implements Term {}

  /**
   * Values that are known on import.
   *
   * @param name the stored tensor that they come from; empty if they were computed
   */
  record Constant(Blob blob, ElementType type, String name) implements Term {
    private static final Pattern PARAMETER = Pattern.compile("(.+)\\.(weight|bias)");

    static Constant of(Shape shape, ElementType type, IntToDoubleFunction valueAt) {
      return new Constant(Blob.of(shape, valueAt), type, "");
    }

    @Override
    public Shape shape() {
      return blob.shape();
    }

    float at(int index) {
      return blob.values()[index];
    }

    /** Returns {@code layer1.0.conv1} for {@code layer1.0.conv1.weight}. */
    Optional<String> module() {
      return Optional.of(PARAMETER.matcher(name)).filter(Matcher::matches).map(m -> m.group(1));
    }

    /** Whether an export has named it as a frozen parameter. */
    boolean isFixed() {
      return name.matches(".+\\.fixed_\\w+");
    }

    Constant named(String other) {
      return new Constant(blob, type, other);
    }

    Constant reshaped(Shape shape) {
      if (shape.count() != shape().count()) {
        throw new IllegalArgumentException(
            "a constant has shape "
                + shape()
                + "; expected the "
                + shape.count()
                + " values of "
                + shape);
      }
      return new Constant(new Blob(shape, blob.values()), type, name);
    }

    Constant map(DoubleUnaryOperator function) {
      return of(shape(), type, i -> function.applyAsDouble(at(i))).named(name);
    }

    Constant transposed() {
      if (shape().rank() != 2) {
        throw new IllegalArgumentException(
            "a constant has shape " + shape() + "; expected a matrix");
      }
      return new Constant(blob.transposed(), type, name);
    }

    /** Repeats the values as broadcasting does. */
    Constant expanded(Shape shape) {
      if (!Batched.broadcast(shape(), shape).equals(shape)) {
        throw new IllegalArgumentException(
            "a constant has shape " + shape() + "; expected one that broadcasts to " + shape);
      }
      Shape own = padded(shape(), shape.rank());
      return of(
              shape,
              type,
              index -> {
                int source = 0;
                for (int axis = 0; axis < own.rank(); axis++) {
                  int place = index / shape.count(axis + 1, shape.rank()) % shape.dim(axis);
                  source = source * own.dim(axis) + place % own.dim(axis);
                }
                return at(source);
              })
          .named(name);
    }
  }

  /** Returns a shape with leading ones up to a rank. */
  static Shape padded(Shape shape, int rank) {
    return Shape.ones(Math.max(rank - shape.rank(), 0)).concat(shape);
  }
}
