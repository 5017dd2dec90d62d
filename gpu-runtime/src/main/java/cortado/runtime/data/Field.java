package cortado.runtime.data;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One input of a net as a column of a batch.
 *
 * @param shape of one row, with an extent of 1 on any free axis
 * @param freeAxis the axis of that shape along which rows differ in length, or {@link #NO_AXIS}
 * @param pixels for a column of images, the floats that its bytes stand for. An image with finer
 *     levels than a byte holds is stored as those floats, in four times as many bytes.
 * @param takesMissing whether NaN is a value, which the net replaces
 */
public record Field(
    String name,
    DataType type,
    Shape shape,
    int freeAxis,
    @Nullable PixelLevels pixels,
    boolean takesMissing)
    implements Serializable {
  public static final int NO_AXIS = -1;

  /** The most values that one row has in a ragged field. */
  public static final int MAX_VALUES = 1 << 24;

  public Field(
      String name, DataType type, Shape shape, int freeAxis, @Nullable PixelLevels pixels) {
    this(name, type, shape, freeAxis, pixels, false);
  }

  /** A field with {@code width} floats in each row. */
  public Field(String name, int width) {
    this(name, DataType.FLOAT32, Shape.of(width), NO_AXIS, null);
  }

  /** Returns this field of floats for images that are stored as bytes. */
  public Field withPixels(PixelLevels levels) {
    return new Field(name, DataType.UINT8, shape, NO_AXIS, levels);
  }

  /** Returns the number of values in a row, or in a ragged row of length 1. */
  public int width() {
    return shape.count();
  }

  public boolean isUnsignedBytes() {
    return type == DataType.UINT8;
  }

  public boolean isRagged() {
    return freeAxis != NO_AXIS;
  }

  /** Whether every row is {@link #width} floats. */
  public boolean isFixedFloats() {
    return type == DataType.FLOAT32 && !isRagged();
  }

  /** Whether the type has this value. Only a float may round it. */
  public boolean holds(double value) {
    return switch (type) {
      case FLOAT32, BFLOAT16 -> Float.isFinite((float) value);
      case INT32 -> value == (int) value;
      case UINT8 -> value == (int) value && value >= 0 && value <= 255;
      case BOOL -> value == 0 || value == 1;
    };
  }

  /** Says which values the type {@link #holds}. */
  public String range() {
    return switch (type) {
      case FLOAT32, BFLOAT16 -> "a finite number that fits a 32-bit float";
      case INT32 -> "a whole number that fits 32 bits";
      case UINT8 -> "a whole number from 0 to 255";
      case BOOL -> "true, false, 0 or 1";
    };
  }

  /** Returns the size of one stored value. */
  public int valueBytes() {
    return type.bytes();
  }

  public double get(ByteBuffer values, int index) {
    return type.get(values, index);
  }

  /** Writes a value that the type holds. Adding 0 turns -0 into 0. */
  public void put(ByteBuffer values, int index, double value) {
    type.put(values, index, value + 0.0);
  }

  /**
   * Whether nested arrays of these sizes, which hold as many values as a row, have the row's shape
   * up to joining neighbouring axes. Height x width x channels does not fit channels x height x
   * width. A free axis has to be one of theirs.
   */
  public boolean fits(int[] sizes) {
    Shape given = Shape.of(sizes);
    Set<Integer> found = strides(given);
    int length = given.count() / width();
    Set<Integer> own = strides(isRagged() ? shape.with(freeAxis, length) : shape);
    return (own.containsAll(found) || found.containsAll(own))
        && (!isRagged() || hasFreeAxis(given, length));
  }

  private boolean hasFreeAxis(Shape given, int length) {
    int stride = shape.count(freeAxis + 1, shape.rank());
    return IntStream.range(0, given.rank())
        .anyMatch(
            axis -> given.dim(axis) == length && given.count(axis + 1, given.rank()) == stride);
  }

  /** Describes a row's shape, as in {@code [2, length]}. */
  public String describeShape() {
    return IntStream.range(0, shape.rank())
        .mapToObj(axis -> axis == freeAxis ? "length" : String.valueOf(shape.dim(axis)))
        .collect(Collectors.joining(", ", "[", "]"));
  }

  /** Whether rows differ in size, so that each is stored after its number of values. */
  boolean isList() {
    return isRagged() || pixels != null;
  }

  private static Set<Integer> strides(Shape shape) {
    return IntStream.rangeClosed(0, shape.rank())
        .mapToObj(axis -> shape.count(axis, shape.rank()))
        .collect(Collectors.toSet());
  }
}
