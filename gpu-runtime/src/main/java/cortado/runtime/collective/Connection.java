package cortado.runtime.collective;

import static java.util.Objects.requireNonNullElse;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Frames of bytes to and from one other member, for threads that block. Frames are arrays, so only
 * Netty's own threads ever hold direct memory. Any thread may close it, which ends every wait.
 */
public final class Connection implements AutoCloseable {
  static final int MOST_FRAME_BYTES = (1 << 16) + Integer.BYTES;

  /** About what the heap needs for a frame besides its bytes. */
  private static final int FRAME_COST = 32;

  private final Channel channel;
  private final int window;
  private final FramePool pool;
  private final LongAdder moved;
  private final Queue<byte[]> frames = new ArrayDeque<>();
  private final CompletableFuture<IOException> ending = new CompletableFuture<>();
  private volatile String name = "a caller";
  private @Nullable IOException end;
  private @Nullable ChannelFuture lastWrite;
  private byte[] lastReceived = new byte[0];
  private int queued;

  /** It stops reading while more than {@code window} bytes wait to be received. */
  Connection(Channel channel, int window, FramePool pool, LongAdder moved) {
    this.pool = pool;
    this.channel = channel;
    this.window = window;
    this.moved = moved;
  }

  /** Says who is at the other end, for errors. */
  void name(String other) {
    name = other;
  }

  /** Returns an array to fill and send. */
  byte[] blank(int length) {
    return pool.take(length);
  }

  /** Queues a frame, however many wait to leave. The array is no longer the caller's. */
  synchronized void send(byte[] frame) throws IOException {
    requireOpen();
    write(frame);
    moved.add(frame.length);
  }

  /** Sends the first frame, unless the connection has ended. */
  synchronized void greet(byte[] greeting) {
    if (end == null) {
      write(greeting);
    }
  }

  private void write(byte[] frame) {
    // Netty counts only a ByteBuf against the window while it waits for the event loop.
    lastWrite =
        channel
            .writeAndFlush(Unpooled.wrappedBuffer(frame))
            .addListener(
                written -> {
                  if (written.isSuccess()) {
                    pool.give(frame);
                  } else {
                    fail(written.cause());
                  }
                });
  }

  /** Waits until few enough frames wait to leave. */
  synchronized void awaitRoom() throws IOException {
    while (!channel.isWritable()) {
      requireOpen();
      pause();
    }
  }

  /** Waits until all frames have left, or never will. */
  void flush() throws InterruptedIOException {
    ChannelFuture last;
    synchronized (this) {
      last = lastWrite;
    }
    try {
      if (last != null) {
        last.await();
      }
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  /** Waits for the next frame, and leaves it. Those that came before the end can still be had. */
  synchronized byte[] peek() throws IOException {
    while (frames.isEmpty()) {
      requireOpen();
      pause();
    }
    return frames.element();
  }

  /** The frame holds until the next call. */
  synchronized byte[] receive() throws IOException {
    byte[] frame = peek();
    frames.remove();
    pool.give(lastReceived);
    lastReceived = frame;
    queued -= frame.length + FRAME_COST;
    if (end == null && queued <= window / 2) {
      channel.config().setAutoRead(true);
    }
    moved.add(frame.length);
    return frame;
  }

  /** The reaction may run on Netty's thread, so it must not block. */
  public void whenEnded(Consumer<IOException> reaction) {
    var unused = ending.thenAccept(reaction);
  }

  /** Hangs up at once. Frames that the socket has no room for are lost. */
  @Override
  public void close() {
    end(new IOException("the connection to " + name + " is closed"));
  }

  void fail(Throwable cause) {
    String reason = requireNonNullElse(cause.getMessage(), cause.getClass().getSimpleName());
    end(new IOException("the connection to " + name + " failed: " + reason, cause));
  }

  private void end(IOException reason) {
    synchronized (this) {
      if (end != null) {
        return;
      }
      end = reason;
      notifyAll();
      // The first close writes what the socket takes. The second does not wait for TLS's farewell.
      var unused = channel.close();
      ChannelHandlerContext first = channel.pipeline().firstContext();
      if (first != null) {
        unused = first.close();
      }
    }
    ending.complete(reason);
  }

  private void requireOpen() throws IOException {
    if (end != null) {
      throw new IOException(end.getMessage(), end);
    }
  }

  @SuppressWarnings("WaitNotInLoop") // The callers loop.
  private void pause() throws InterruptedIOException {
    try {
      wait();
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  private InterruptedIOException interrupted() {
    Thread.currentThread().interrupt();
    return new InterruptedIOException("the wait for " + name + " was interrupted");
  }

  private synchronized void arrive(byte[] frame) {
    frames.add(frame);
    queued += frame.length + FRAME_COST;
    if (queued > window) {
      channel.config().setAutoRead(false);
    }
    notifyAll();
  }

  /** Returns the last handler of the channel's pipeline. */
  ChannelHandler handler() {
    return new SimpleChannelInboundHandler<ByteBuf>() {
      @Override
      protected void channelRead0(ChannelHandlerContext context, ByteBuf bytes) {
        byte[] frame = pool.take(bytes.readableBytes());
        bytes.readBytes(frame);
        arrive(frame);
      }

      @Override
      public void channelWritabilityChanged(ChannelHandlerContext context) {
        synchronized (Connection.this) {
          Connection.this.notifyAll();
        }
      }

      @Override
      public void channelInactive(ChannelHandlerContext context) {
        end(new EOFException(name + " closed the connection"));
      }

      @Override
      public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause);
      }
    };
  }
}
