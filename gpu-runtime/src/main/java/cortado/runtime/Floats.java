package cortado.runtime;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/** Floats as little-endian bytes, a chunk at a time, so that no second copy of them is made. */
@SuppressWarnings("ByteBufferBackingArray") // Every chunk is a whole array of its own.
public final class Floats {
  private static final int CHUNK = 1 << 14;

  private Floats() {}

  public static void write(FloatSource values, OutputStream out) throws IOException {
    values.forEachPiece((at, piece, count) -> write(FloatBuffer.wrap(piece, 0, count), out));
  }

  public static void write(float[] values, OutputStream out) throws IOException {
    write(FloatBuffer.wrap(values), out);
  }

  /** Writes the remaining values, and leaves the buffer's position alone. */
  public static void write(FloatBuffer values, OutputStream out) throws IOException {
    ByteBuffer chunk = chunk();
    for (int at = values.position(), count; at < values.limit(); at += count) {
      count = Math.min(values.limit() - at, CHUNK);
      chunk.asFloatBuffer().put(0, values, at, count);
      out.write(chunk.array(), 0, count * Float.BYTES);
    }
  }

  static void copy(InputStream in, int size, OutputStream out) throws IOException {
    byte[] chunk = chunk().array();
    for (int at = 0, count; at < size; at += count) {
      count = Math.min(size - at, CHUNK);
      readChunk(in, chunk, count, size);
      out.write(chunk, 0, count * Float.BYTES);
    }
  }

  /** Widens IEEE's 16-bit float. */
  public static float fromHalf(short bits) {
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    float size =
        exponent == 0
            ? fraction * 0x1p-24f
            : Float.intBitsToFloat(
                (exponent == 0x1f ? 0xff : exponent + 112) << 23 | fraction << 13);
    return bits < 0 ? -size : size;
  }

  public static float[] read(InputStream in, int size) throws IOException {
    float[] values = new float[size];
    ByteBuffer chunk = chunk();
    for (int at = 0, count; at < size; at += count) {
      count = Math.min(size - at, CHUNK);
      readChunk(in, chunk.array(), count, size);
      chunk.asFloatBuffer().get(values, at, count);
    }
    return values;
  }

  /** Returns the CRC-32C of what {@link #write} writes. */
  public static long checksum(FloatSource values) {
    try (var out = new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32C())) {
      write(values, out);
      return out.getChecksum().getValue();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static void readChunk(InputStream in, byte[] chunk, int count, int size)
      throws IOException {
    if (in.readNBytes(chunk, 0, count * Float.BYTES) < count * Float.BYTES) {
      throw new EOFException("it ends within " + size + " floats");
    }
  }

  private static ByteBuffer chunk() {
    return ByteBuffer.allocate(Float.BYTES * CHUNK).order(ByteOrder.LITTLE_ENDIAN);
  }
}
