package cortado.ml.internal.input;

import cortado.ml.internal.catalyst.SparkInternals;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.catalyst.util.ArrayData;

/**
 * Arrays of numbers or of Vectors, or arrays of those to any depth, in row-major order.
 *
 * @param depth 1 for an array of numbers or of Vectors
 * @param bad makes the error for what was found and what was expected
 */
record NestedArrays(int depth, Element element, BiFunction<String, String, RuntimeException> bad) {
  /** What the innermost arrays hold. */
  enum Element {
    FLOAT,
    DOUBLE,
    VECTOR
  }

  /** Returns the number of axes, of which a Vector is one. */
  int rank() {
    return element == Element.VECTOR ? depth + 1 : depth;
  }

  /** Returns the size of each axis, going by the first elements. Below an empty array it is 0. */
  int[] sizes(ArrayData outer) {
    int[] sizes = new int[rank()];
    ArrayData array = outer;
    for (int level = 0; ; level++) {
      sizes[level] = array.numElements();
      if (level == rank() - 1 || sizes[level] == 0 || array.isNullAt(0)) {
        return sizes;
      }
      if (level == depth - 1) {
        sizes[depth] = StoredVector.sizeOf(array, 0);
        return sizes;
      }
      array = array.getArray(0);
    }
  }

  static int count(int[] sizes) {
    return (int) IntStream.of(sizes).asDoubleStream().reduce(1, (a, b) -> a * b);
  }

  /** Refuses a null, and inner arrays or Vectors that differ in size. */
  double[] flatten(ArrayData outer) {
    int[] sizes = sizes(outer);
    double[] values = new double[count(sizes)];
    copy(outer, sizes, 0, values, 0);
    return values;
  }

  private int copy(ArrayData array, int[] sizes, int level, double[] to, int start) {
    requireSize("inner arrays", sizes[level], array.numElements());
    int at = start;
    for (int i = 0; i < sizes[level]; i++) {
      if (array.isNullAt(i)) {
        throw bad.apply(
            "a null at index " + at,
            level < depth - 1 ? "an array" : element == Element.VECTOR ? "a Vector" : "a number");
      }
      if (level < depth - 1) {
        at = copy(array.getArray(i), sizes, level + 1, to, at);
      } else if (element == Element.VECTOR) {
        Vector vector = SparkInternals.vector(array, i);
        requireSize("Vectors", sizes[depth], vector.size());
        System.arraycopy(vector.toArray(), 0, to, at, vector.size());
        at += vector.size();
      } else {
        to[at++] = element == Element.FLOAT ? array.getFloat(i) : array.getDouble(i);
      }
    }
    return at;
  }

  private void requireSize(String what, int first, int found) {
    if (found != first) {
      throw bad.apply(
          "%s of %d and of %d elements".formatted(what, first, found), "all of one size");
    }
  }
}
