package cortado.runtime.collective;

import java.nio.ByteBuffer;

/** How floats travel. */
public enum WireFormat {
  FLOAT32,

  /** The upper half of a float, rounded to the nearest; a tie goes to the even one. */
  BF16;

  int bytes() {
    return this == BF16 ? Short.BYTES : Float.BYTES;
  }

  /** Gives values that stay where they are the rounding of those that travel. */
  void round(float[] values, int from, int to) {
    if (this == BF16) {
      for (int i = from; i < to; i++) {
        values[i] = widen(halve(values[i]));
      }
    }
  }

  void put(ByteBuffer body, float[] values, int at, int count) {
    if (this == BF16) {
      for (int i = 0, start = body.position(); i < count; i++) {
        body.putShort(start + Short.BYTES * i, halve(values[at + i]));
      }
    } else {
      body.asFloatBuffer().put(values, at, count);
    }
  }

  void get(ByteBuffer body, float[] values, int at, int count) {
    if (this == BF16) {
      for (int i = 0, start = body.position(); i < count; i++) {
        values[at + i] = widen(body.getShort(start + Short.BYTES * i));
      }
    } else {
      body.asFloatBuffer().get(values, at, count);
    }
  }

  private static short halve(float value) {
    int bits = Float.floatToIntBits(value);
    return (short) ((bits + 0x7FFF + ((bits >>> 16) & 1)) >>> 16);
  }

  private static float widen(short half) {
    return Float.intBitsToFloat(half << 16);
  }
}
