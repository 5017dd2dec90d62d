package cortado.ml.training;

import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * One end of the socket between a worker and the driver. It carries only numbers and text, and
 * while it waits it keeps asking whether to give up.
 */
final class Link implements AutoCloseable {
  static final int POLL_MILLIS = 50;
  private static final int MAX_TEXT_BYTES = 1 << 16;

  /** What a worker sends. The driver only ever answers with floats. */
  static final byte REPORT = 1;

  static final byte GRADIENT = 2;
  static final byte WEIGHTS = 3;
  static final byte MISTAKE = 4;

  /** Ends a healthy exchange; an end of file without it means that the worker is lost. */
  static final byte GOODBYE = 5;

  private final SocketChannel channel;
  private final Selector selector;
  private final SelectionKey key;
  private final ByteBuffer chunk = ByteBuffer.allocate(1 << 18).order(ByteOrder.LITTLE_ENDIAN);
  private Runnable check;

  /** {@code check} throws when waiting has become pointless. */
  Link(SocketChannel channel, Runnable check) throws IOException {
    this.channel = channel;
    this.check = check;
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true).configureBlocking(false);
    selector = Selector.open();
    key = channel.register(selector, 0);
  }

  void checkWith(Runnable next) {
    check = next;
  }

  /** Queues bytes, which leave with the next message's end. */
  Link put(byte... bytes) {
    chunk.put(bytes);
    return this;
  }

  void send(int number) throws IOException {
    chunk.putInt(number);
    flush();
  }

  void send(float[] values) throws IOException {
    chunk.putInt(values.length);
    int at = 0;
    do {
      int count = Math.min(values.length - at, chunk.remaining() / Float.BYTES);
      chunk.asFloatBuffer().put(values, at, count);
      chunk.position(chunk.position() + count * Float.BYTES);
      at += count;
      flush();
    } while (at < values.length);
  }

  void send(String text) throws IOException {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    int length = Math.min(bytes.length, MAX_TEXT_BYTES);
    chunk.putInt(length).put(bytes, 0, length);
    flush();
  }

  void flush() throws IOException {
    chunk.flip();
    try {
      while (chunk.hasRemaining()) {
        if (channel.write(chunk) == 0) {
          await(SelectionKey.OP_WRITE);
        }
      }
    } finally {
      chunk.clear();
    }
  }

  byte[] receiveBytes(int count) throws IOException {
    return Arrays.copyOf(fill(count).array(), count);
  }

  int receiveInt() throws IOException {
    return fill(Integer.BYTES).getInt();
  }

  String receiveText() throws IOException {
    int length = receiveInt();
    if (length < 0 || length > MAX_TEXT_BYTES) {
      throw new IOException(
          "got a text of " + length + " bytes; expected at most " + MAX_TEXT_BYTES);
    }
    return new String(receiveBytes(length), StandardCharsets.UTF_8);
  }

  /** Receives exactly as many floats as the array holds, and stores them or adds them to it. */
  void receive(float[] values, boolean add) throws IOException {
    int length = receiveInt();
    if (length != values.length) {
      throw new IOException("got " + length + " floats; expected " + values.length);
    }
    for (int at = 0; at < length; ) {
      int count = Math.min(length - at, chunk.capacity() / Float.BYTES);
      FloatBuffer floats = fill(count * Float.BYTES).asFloatBuffer();
      if (add) {
        for (int i = 0; i < count; i++) {
          values[at + i] += floats.get(i);
        }
      } else {
        floats.get(values, at, count);
      }
      at += count;
    }
  }

  private ByteBuffer fill(int bytes) throws IOException {
    ByteBuffer part = chunk.slice(0, bytes).order(ByteOrder.LITTLE_ENDIAN);
    while (part.hasRemaining()) {
      int read = channel.read(part);
      if (read < 0) {
        throw new EOFException("the other end closed the connection");
      }
      if (read == 0) {
        await(SelectionKey.OP_READ);
      }
    }
    return part.flip();
  }

  private void await(int event) throws IOException {
    check.run();
    key.interestOps(event);
    selector.select(POLL_MILLIS);
    selector.selectedKeys().clear();
  }

  @Override
  public void close() throws IOException {
    try (channel) {
      selector.close();
    }
  }
}
