package cortado.runtime.collective;

import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * Numbers and short texts over a {@link Connection}. The receiver knows each frame's kind and
 * length beforehand, and checks both. One thread may send while another receives.
 *
 * @param <K> the kinds of frame
 */
@SuppressWarnings("ByteBufferBackingArray") // Every buffer is a whole array of its own.
public final class Link<K extends Enum<K>> {
  /** Both ends may cut a run of floats at any multiple of this. */
  static final int FRAME_VALUES = 1 << 14;

  private static final int FRAME_BYTES = Float.BYTES * FRAME_VALUES;
  private static final int FRAME_DOUBLES = FRAME_BYTES / Double.BYTES;
  private static final int HEADER = Integer.BYTES;
  private static final int MOST_TEXT_BYTES = 1 << 22;
  private static final int MOST_COUNTED_FLOATS = 1 << 28;

  private final Connection connection;
  private final List<K> kinds;
  private final boolean waitsForRoom;

  /** A sender waits while the other end is not receiving. */
  public Link(Connection connection, Class<K> kinds) {
    this(connection, kinds, true);
  }

  Link(Connection connection, Class<K> kinds, boolean waitsForRoom) {
    this.connection = connection;
    this.kinds = List.of(kinds.getEnumConstants());
    this.waitsForRoom = waitsForRoom;
  }

  /** Waits for the next frame, and returns its kind. */
  public K peek() throws IOException {
    byte[] frame = connection.peek();
    int kind = frame.length < HEADER ? -1 : view(frame).getInt();
    if (kind < 0 || kind >= kinds.size()) {
      throw new IOException("got a frame of the unknown kind " + kind);
    }
    return kinds.get(kind);
  }

  public void send(K kind, long... numbers) throws IOException {
    ByteBuffer frame = frame(kind, Long.BYTES * numbers.length);
    frame.asLongBuffer().put(numbers);
    write(frame);
  }

  public long[] receive(K kind, int count) throws IOException {
    long[] numbers = new long[count];
    read(kind, Long.BYTES * count).asLongBuffer().get(numbers);
    return numbers;
  }

  public void send(K kind, WireFormat format, float[] values, int from, int to) throws IOException {
    for (int at = from, count; at < to; at += count) {
      count = Math.min(to - at, FRAME_VALUES);
      ByteBuffer frame = frame(kind, count * format.bytes());
      format.put(frame, values, at, count);
      write(frame);
    }
  }

  public void receive(K kind, WireFormat format, float[] values, int from, int to)
      throws IOException {
    for (int at = from, count; at < to; at += count) {
      count = Math.min(to - at, FRAME_VALUES);
      format.get(read(kind, count * format.bytes()), values, at, count);
    }
  }

  /** Sends floats whose number the other end does not know. */
  public void sendCounted(K kind, float[] values) throws IOException {
    send(kind, values.length);
    send(kind, WireFormat.FLOAT32, values, 0, values.length);
  }

  public float[] receiveCounted(K kind) throws IOException {
    float[] values = new float[receiveCount(kind, MOST_COUNTED_FLOATS, "floats")];
    receive(kind, WireFormat.FLOAT32, values, 0, values.length);
    return values;
  }

  public void send(K kind, double[] values) throws IOException {
    for (int at = 0, count; at < values.length; at += count) {
      count = Math.min(values.length - at, FRAME_DOUBLES);
      ByteBuffer frame = frame(kind, count * Double.BYTES);
      frame.asDoubleBuffer().put(values, at, count);
      write(frame);
    }
  }

  public void receiveAndAdd(K kind, double[] sums) throws IOException {
    for (int at = 0; at < sums.length; ) {
      for (long bits : receive(kind, Math.min(sums.length - at, FRAME_DOUBLES))) {
        sums[at++] += Double.longBitsToDouble(bits);
      }
    }
  }

  public void sendText(K kind, String text) throws IOException {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    send(kind, bytes.length);
    for (int at = 0, count; at < bytes.length; at += count) {
      count = Math.min(bytes.length - at, FRAME_BYTES);
      write(frame(kind, count).put(bytes, at, count));
    }
  }

  public String receiveText(K kind) throws IOException {
    byte[] bytes = new byte[receiveCount(kind, MOST_TEXT_BYTES, "bytes of text")];
    for (int at = 0, count; at < bytes.length; at += count) {
      count = Math.min(bytes.length - at, FRAME_BYTES);
      read(kind, count).get(bytes, at, count);
    }
    return new String(bytes, StandardCharsets.UTF_8);
  }

  /** Sends the row gradients of some tables. */
  public void sendRows(K kind, WireFormat format, List<SparseRows> tables) throws IOException {
    for (SparseRows rows : tables) {
      int[] indices = rows.indices();
      send(kind, indices.length);
      for (int at = 0, count; at < indices.length; at += count) {
        count = Math.min(indices.length - at, FRAME_VALUES);
        ByteBuffer frame = frame(kind, count * Integer.BYTES);
        frame.asIntBuffer().put(indices, at, count);
        write(frame);
      }
      send(kind, format, rows.values(), 0, rows.values().length);
    }
  }

  public List<SparseRows> receiveRows(K kind, WireFormat format, List<Parameter> tables)
      throws IOException {
    List<SparseRows> gradients = new ArrayList<>();
    for (Parameter table : tables) {
      int[] indices = receiveIndices(kind, table.rows());
      float[] values = new float[indices.length * table.width()];
      receive(kind, format, values, 0, values.length);
      gradients.add(new SparseRows(table.width(), indices, values));
    }
    return gradients;
  }

  /** Waits until all that was sent has left, so that closing loses none of it. */
  public void flush() throws IOException {
    connection.flush();
  }

  private int[] receiveIndices(K kind, int limit) throws IOException {
    int[] indices = new int[receiveCount(kind, limit, "rows")];
    for (int at = 0, count; at < indices.length; at += count) {
      count = Math.min(indices.length - at, FRAME_VALUES);
      read(kind, count * Integer.BYTES).asIntBuffer().get(indices, at, count);
    }
    for (int i = 0; i < indices.length; i++) {
      if (indices[i] <= (i == 0 ? -1 : indices[i - 1]) || indices[i] >= limit) {
        throw new IOException(
            "got the row " + indices[i] + "; expected rising ones below " + limit);
      }
    }
    return indices;
  }

  private int receiveCount(K kind, int limit, String what) throws IOException {
    long count = receive(kind, 1)[0];
    if (count < 0 || count > limit) {
      throw new IOException("got %d %s; expected at most %d".formatted(count, what, limit));
    }
    return (int) count;
  }

  /** Returns a new frame, positioned at its body. */
  private ByteBuffer frame(K kind, int bytes) {
    return view(connection.blank(HEADER + bytes)).putInt(kinds.indexOf(kind));
  }

  private void write(ByteBuffer frame) throws IOException {
    if (waitsForRoom) {
      connection.awaitRoom();
    }
    connection.send(frame.array());
  }

  /** Returns the next frame, positioned at its body. */
  private ByteBuffer read(K kind, int bytes) throws IOException {
    K found = peek();
    ByteBuffer body = view(connection.receive()).position(HEADER);
    if (found != kind || body.remaining() != bytes) {
      throw new IOException(
          "got %s of %d bytes; expected %s of %d".formatted(found, body.remaining(), kind, bytes));
    }
    return body;
  }

  private static ByteBuffer view(byte[] frame) {
    return ByteBuffer.wrap(frame).order(ByteOrder.LITTLE_ENDIAN);
  }
}
