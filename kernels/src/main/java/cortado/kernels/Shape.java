package cortado.kernels;

import java.io.Serializable;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The extents of a tensor's axes. Immutable. A shape without axes has one element. */
public final class Shape implements Serializable {
  private static final long serialVersionUID = 1;
  private static final int MAX_RANK = 32;

  public static final Shape SCALAR = of();

  private final int[] dims;

  private Shape(int[] dims) {
    this.dims = dims;
  }

  public static Shape of(int... dims) {
    return checked(Arrays.stream(dims).asLongStream().toArray());
  }

  /**
   * Makes a shape from extents that may be out of range.
   *
   * @throws IllegalArgumentException if one is negative, or there are too many axes or elements
   */
  public static Shape checked(long... dims) {
    if (dims.length > MAX_RANK) {
      throw new IllegalArgumentException(
          "a shape has " + dims.length + " axes; the limit is " + MAX_RANK);
    }
    // Zeros are left out, so that no product of some of the axes overflows either.
    double count = 1;
    for (long dim : dims) {
      if (dim < 0) {
        throw new IllegalArgumentException(
            "shape " + Arrays.toString(dims) + " has a negative extent");
      }
      count *= (double) Math.max(dim, 1);
    }
    if (count > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "shape " + Arrays.toString(dims) + " is too large; a blob holds under 2^31 elements");
    }
    return new Shape(Arrays.stream(dims).mapToInt(dim -> (int) dim).toArray());
  }

  public int rank() {
    return dims.length;
  }

  public int dim(int axis) {
    return dims[axis];
  }

  public int[] dims() {
    return dims.clone();
  }

  public int count() {
    return count(0, dims.length);
  }

  /** Returns the product of the extents of the axes from {@code from} up to {@code to}. */
  public int count(int from, int to) {
    int count = 1;
    for (int axis = from; axis < to; axis++) {
      count *= dims[axis];
    }
    return count;
  }

  /** Returns the axes from {@code from} up to {@code to}. */
  public Shape axes(int from, int to) {
    return new Shape(Arrays.copyOfRange(dims, from, to));
  }

  /** Returns this shape with one extent changed. */
  public Shape with(int axis, int extent) {
    int[] changed = dims();
    changed[axis] = extent;
    return of(changed);
  }

  /** Returns this shape followed by the axes of another. */
  public Shape concat(Shape rest) {
    return of(IntStream.concat(Arrays.stream(dims), Arrays.stream(rest.dims)).toArray());
  }

  /** Returns {@code count} axes of extent 1. */
  public static Shape ones(int count) {
    return of(IntStream.range(0, count).map(axis -> 1).toArray());
  }

  /** Returns the same axes without those of extent 1. */
  public Shape squeezed() {
    return new Shape(Arrays.stream(dims).filter(dim -> dim != 1).toArray());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Shape shape && Arrays.equals(dims, shape.dims);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(dims);
  }

  @Override
  public String toString() {
    return Arrays.toString(dims);
  }
}
