package cortado.kernels;

import java.nio.ByteBuffer;

/** The type of a buffer's elements. */
public enum DataType {
  FLOAT32(4),
  INT32(4),
  UINT8(1),
  /** One byte, which is 0 or 1. */
  BOOL(1),
  /**
   * The top half of a float. Only a program's own activations have it: see {@link
   * Bfloat16Operands}.
   */
  BFLOAT16(2);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  public boolean isReal() {
    return this == FLOAT32 || this == BFLOAT16;
  }

  /** Returns the size of one element. */
  public int bytes() {
    return bytes;
  }

  /** Returns the size of so many elements. */
  public long bytes(long count) {
    return bytes * count;
  }

  /** Returns the element that {@link Op.Cast} makes of a float with this value. */
  public double convert(double value) {
    return switch (this) {
      case FLOAT32 -> (float) value;
      case INT32 -> (int) value;
      case UINT8 -> Math.max(0, Math.min((int) value, 255));
      case BOOL -> value == 0 ? 0 : 1;
      case BFLOAT16 -> widened(narrowed((float) value));
    };
  }

  /** Returns an element of an array of this type. A double holds any exactly. */
  public double get(ByteBuffer array, int index) {
    if (this == FLOAT32) {
      return array.getFloat(index * Float.BYTES);
    }
    if (this == BFLOAT16) {
      return widened(array.getShort(index * Short.BYTES));
    }
    return this == INT32
        ? array.getInt(index * Integer.BYTES)
        : Byte.toUnsignedInt(array.get(index));
  }

  /** Converts a value and stores it in an array of this type. */
  public void put(ByteBuffer array, int index, double value) {
    if (this == FLOAT32) {
      array.putFloat(index * Float.BYTES, (float) value);
    } else if (this == INT32) {
      array.putInt(index * Integer.BYTES, (int) value);
    } else if (this == BFLOAT16) {
      array.putShort(index * Short.BYTES, narrowed((float) value));
    } else {
      array.put(index, (byte) convert(value));
    }
  }

  private static float widened(short half) {
    return Float.intBitsToFloat(half << Short.SIZE);
  }

  /** Rounds to the nearest, and a tie to the even one. */
  private static short narrowed(float value) {
    int bits = Float.floatToIntBits(value);
    return (short) ((bits + 0x7FFF + ((bits >>> Short.SIZE) & 1)) >>> Short.SIZE);
  }
}
