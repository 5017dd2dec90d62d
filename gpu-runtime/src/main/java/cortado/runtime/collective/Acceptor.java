package cortado.runtime.collective;

import static java.util.Objects.requireNonNull;

import io.netty.channel.Channel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A port at which a range of workers call, each once. It greets all callers side by side, so one
 * that says nothing keeps no other waiting. Closing leaves the admitted ones connected.
 */
public final class Acceptor implements AutoCloseable {
  /** With more silent callers than this besides the workers, the oldest is dropped. */
  private static final int SPARE_CALLERS = 128;

  private final int first;
  private final int count;
  private final Set<Connection> waiting = new LinkedHashSet<>();
  private final Map<Integer, Connection> admitted = new TreeMap<>();
  private @Nullable Channel server;
  private int port;
  private boolean closed;

  Acceptor(int first, int end) {
    this.first = first;
    count = end - first;
  }

  void listenOn(Channel channel) {
    synchronized (this) {
      server = channel;
      port = ((InetSocketAddress) requireNonNull(channel.localAddress())).getPort();
    }
  }

  public synchronized int port() {
    return port;
  }

  /** Takes a caller that has yet to greet. */
  void expect(Connection caller) {
    Connection dropped = null;
    synchronized (this) {
      waiting.add(caller);
      if (closed || waiting.size() > count + SPARE_CALLERS) {
        dropped = waiting.iterator().next();
      }
    }
    caller.whenEnded(reason -> forget(caller));
    if (dropped != null) {
      dropped.close();
    }
  }

  private synchronized void forget(Connection caller) {
    waiting.remove(caller);
  }

  /** Returns whether a caller that has proved its rank is let in. If so, it gets the answer. */
  synchronized boolean admit(int rank, Connection caller, byte[] answer) {
    if (rank < first
        || rank >= first + count
        || admitted.containsKey(rank)
        || !waiting.remove(caller)) {
      return false;
    }
    admitted.put(rank, caller);
    caller.greet(answer);
    notifyAll();
    return true;
  }

  /** Returns the connections in the order of their ranks, if all come within that time. */
  public synchronized Optional<List<Connection>> await(Duration limit)
      throws IOException, InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    while (admitted.size() < count) {
      long left = deadline - System.nanoTime();
      if (closed) {
        throw new IOException("the port was closed before all workers had come");
      }
      if (left <= 0) {
        return Optional.empty();
      }
      TimeUnit.NANOSECONDS.timedWait(this, left);
    }
    return Optional.of(admitted());
  }

  synchronized List<Connection> admitted() {
    return List.copyOf(admitted.values());
  }

  @Override
  public void close() {
    List<Connection> strangers;
    synchronized (this) {
      if (!closed && server != null) {
        var unused = server.close();
      }
      closed = true;
      strangers = new ArrayList<>(waiting);
      waiting.clear();
      notifyAll();
    }
    strangers.forEach(Connection::close);
  }
}
