package cortado.runtime.collective;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * Connects a worker to all others. Each listens, learns where the others do, and calls those of a
 * lower rank. Once it has heard that everyone's calls have succeeded, it has a {@link Collective}.
 */
public final class Mesh implements AutoCloseable {
  private final Transport transport;
  private final Acceptor acceptor;
  private final List<Connection> connections = new ArrayList<>();
  private boolean complete;

  public Mesh(Transport transport, String bindAddress) throws IOException {
    this.transport = transport;
    acceptor = transport.listen(bindAddress);
  }

  public int port() {
    return acceptor.port();
  }

  /** {@code addresses} has one for each rank. */
  public void call(List<InetSocketAddress> addresses, Duration connectTime) throws IOException {
    List<Transport.Call> calls = new ArrayList<>();
    for (InetSocketAddress address : addresses.subList(0, transport.rank())) {
      calls.add(
          transport.call(calls.size(), address.getHostString(), address.getPort(), connectTime));
    }
    for (Transport.Call call : calls) {
      connections.add(call.await());
    }
  }

  /** Returns the collective, which lasts as long as the transport. Sums travel in that format. */
  public Collective complete(WireFormat format) {
    connections.addAll(acceptor.admitted());
    if (connections.size() != transport.workers() - 1) {
      throw new IllegalStateException("some of the calls have not succeeded");
    }
    complete = true;
    return new PeerCollective(transport.rank(), connections, format);
  }

  /** Stops listening, and hangs up unless the mesh is complete. */
  @Override
  public void close() {
    acceptor.close();
    if (!complete) {
      connections.forEach(Connection::close);
      acceptor.admitted().forEach(Connection::close);
    }
  }
}
