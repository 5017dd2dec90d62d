package cortado.runtime.collective;

import io.netty.bootstrap.Bootstrap;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.WriteBufferWaterMark;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioChannelOption;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.codec.LengthFieldPrepender;
import io.netty.handler.flush.FlushConsolidationHandler;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.BiPredicate;
import java.util.function.BooleanSupplier;
import jdk.net.ExtendedSocketOptions;

/**
 * One member's connections to the others of its group, and the threads that serve them. Each begins
 * with TLS, if the credentials have a key, and then with a greeting each way that proves the
 * secret. Any thread may close it, which ends every wait.
 */
public final class Transport implements AutoCloseable {
  /** The rank of the one member that is no worker. */
  public static final int DRIVER = -1;

  // All connections together buffer about this much each way, within limits for each.
  private static final int BUFFERED_BYTES = 32 << 20;
  private static final int LEAST_WINDOW = 128 << 10;
  private static final int MOST_WINDOW = 2 << 20;

  /** One thread moves about 8 Gbit/s each way. */
  private static final int MOST_THREADS = 4;

  private static final int MOST_READ_BYTES = 256 << 10;
  private static final int FRAMES_PER_FLUSH = 64;
  private static final int KEEP_ALIVE_SECONDS = 30;
  private static final int POLL_MILLIS = 200;

  /** A call that is under way. */
  public interface Call {
    /** Waits until both ends have greeted. The other end has admitted this one by then. */
    Connection await() throws IOException;
  }

  private final Credentials credentials;
  private final int rank;
  private final int workers;
  private final int window;
  private final FramePool pool = new FramePool();
  private final LongAdder moved = new LongAdder();
  private final Set<Connection> connections = new HashSet<>();
  private final EventLoopGroup loops;
  private boolean closed;

  public Transport(Credentials credentials, int rank, int workers) {
    this.credentials = credentials;
    this.rank = rank;
    this.workers = workers;
    window = Math.max(LEAST_WINDOW, Math.min(BUFFERED_BYTES / workers, MOST_WINDOW));
    loops =
        new NioEventLoopGroup(
            Math.max(1, Math.min(workers / 2, MOST_THREADS)),
            new DefaultThreadFactory("cortado-network", /* daemon= */ true));
  }

  public int rank() {
    return rank;
  }

  public int workers() {
    return workers;
  }

  /** Returns the bytes of all frames that were sent or received. Any thread may ask. */
  public long bytesMoved() {
    return moved.sum();
  }

  /** Listens on a free port of one address, for the workers of a higher rank. */
  public Acceptor listen(String bindAddress) throws IOException {
    var address = new InetSocketAddress(InetAddress.getByName(bindAddress), 0);
    var acceptor = new Acceptor(rank + 1, workers);
    ChannelFuture bound;
    synchronized (this) {
      requireOpen();
      bound =
          new ServerBootstrap()
              .group(loops)
              .channel(NioServerSocketChannel.class)
              .childHandler(
                  new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) throws IOException {
                      acceptor.expect(
                          open(channel, false, (caller, frame) -> admit(acceptor, caller, frame)));
                    }
                  })
              .bind(address);
    }
    if (!bound.awaitUninterruptibly().isSuccess()) {
      throw new IOException(bound.cause().getMessage(), bound.cause());
    }
    acceptor.listenOn(bound.channel());
    return acceptor;
  }

  private boolean admit(Acceptor acceptor, Connection caller, byte[] greeting) {
    OptionalInt sender = credentials.senderOf(greeting, rank);
    if (sender.isEmpty()) {
      return false;
    }
    caller.name(nameOf(sender.getAsInt()));
    return acceptor.admit(sender.getAsInt(), caller, credentials.greeting(rank, sender.getAsInt()));
  }

  /** Starts to call a member, whose host has {@code connectTime} to answer. */
  public Call call(int callee, String host, int port, Duration connectTime) throws IOException {
    var address = new InetSocketAddress(InetAddress.getByName(host), port);
    var greeted = new CompletableFuture<Connection>();
    var dialled = new CompletableFuture<Connection>();
    BiPredicate<Connection, byte[]> accepts =
        (connection, frame) ->
            credentials.senderOf(frame, rank).equals(OptionalInt.of(callee))
                && greeted.complete(connection);
    synchronized (this) {
      requireOpen();
      var unused =
          new Bootstrap()
              .group(loops)
              .channel(NioSocketChannel.class)
              .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) connectTime.toMillis())
              .handler(
                  new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel channel) throws IOException {
                      Connection connection = open(channel, true, accepts);
                      connection.name(nameOf(callee));
                      connection.whenEnded(greeted::completeExceptionally);
                      dialled.complete(connection);
                    }

                    @Override
                    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                      greeted.completeExceptionally(cause);
                      var unused = context.close();
                    }
                  })
              .connect(address)
              .addListener(
                  connected -> {
                    Connection connection = dialled.getNow(null);
                    if (connection == null) {
                      greeted.completeExceptionally(connected.cause());
                    } else if (!connected.isSuccess()) {
                      connection.fail(connected.cause());
                    } else {
                      connection.greet(credentials.greeting(rank, callee));
                    }
                  });
    }
    return () -> await(greeted);
  }

  private static Connection await(CompletableFuture<Connection> greeted) throws IOException {
    try {
      return greeted.get();
    } catch (ExecutionException e) {
      Throwable cause = e.getCause() == null ? e : e.getCause();
      throw new IOException(cause.getMessage(), cause);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("the call was interrupted");
    }
  }

  private Connection open(Channel channel, boolean calls, BiPredicate<Connection, byte[]> accepts)
      throws IOException {
    channel.config().setWriteBufferWaterMark(new WriteBufferWaterMark(window / 2, window));
    channel
        .config()
        .setRecvByteBufAllocator(new AdaptiveRecvByteBufAllocator(64, 2048, MOST_READ_BYTES));
    // A firewall would forget a connection that is quiet while a large shard is spooled.
    channel.config().setOption(ChannelOption.SO_KEEPALIVE, true);
    channel
        .config()
        .setOption(NioChannelOption.of(ExtendedSocketOptions.TCP_KEEPIDLE), KEEP_ALIVE_SECONDS);
    TlsKey key = credentials.key();
    if (key != null) {
      var tls = new SslHandler(key.engine(calls));
      tls.setHandshakeTimeoutMillis(0); // The greeting's limit covers it.
      channel.pipeline().addLast(tls);
    }
    var connection = new Connection(channel, window, pool, moved);
    int prefix = Integer.BYTES;
    channel
        .pipeline()
        .addLast(
            new FlushConsolidationHandler(FRAMES_PER_FLUSH, true),
            new LengthFieldBasedFrameDecoder(
                prefix + Connection.MOST_FRAME_BYTES, 0, prefix, 0, prefix),
            new LengthFieldPrepender(prefix),
            new Greeting(frame -> accepts.test(connection, frame)),
            connection.handler());
    if (remember(connection)) {
      connection.whenEnded(reason -> forget(connection));
    } else {
      connection.close();
    }
    return connection;
  }

  private synchronized boolean remember(Connection connection) {
    return !closed && connections.add(connection);
  }

  private synchronized void forget(Connection connection) {
    connections.remove(connection);
  }

  /** Closes soon after a condition comes to hold. */
  public synchronized void closeWhen(BooleanSupplier condition) {
    if (!closed) {
      var unused =
          loops.scheduleWithFixedDelay(
              () -> {
                if (condition.getAsBoolean()) {
                  close();
                }
              },
              POLL_MILLIS,
              POLL_MILLIS,
              TimeUnit.MILLISECONDS);
    }
  }

  private void requireOpen() throws IOException {
    if (closed) {
      throw new IOException("all connections are closed");
    }
  }

  private static String nameOf(int rank) {
    return rank == DRIVER ? "the driver" : "worker " + rank;
  }

  /** Hangs up on everyone and stops listening, without waiting for either. */
  @Override
  public void close() {
    List<Connection> open;
    synchronized (this) {
      if (closed) {
        return;
      }
      closed = true;
      open = List.copyOf(connections);
    }
    open.forEach(Connection::close);
    // As a task, it comes after the last writes.
    for (EventExecutor loop : loops) {
      loop.execute(
          () -> {
            var unused = loop.shutdownGracefully(0, 0, TimeUnit.SECONDS);
          });
    }
  }
}
