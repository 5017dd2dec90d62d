package cortado.ml.training;

import static java.util.Objects.requireNonNull;

import cortado.runtime.spec.BadInputException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The driver's side of a fit. It adds the workers' reports and gradients in worker order, so that
 * the sums are reproducible, and sends each total back. It holds one model's worth of floats.
 */
final class Aggregator implements AutoCloseable {
  private static final int SECRET_BYTES = 32;
  private static final Duration GREETING_TIME = Duration.ofSeconds(5);

  private final ServerSocketChannel server;
  private final Ticket ticket;
  private final Map<Integer, Link> links = new TreeMap<>();

  /** Listens on {@code bindAddress}; workers will connect to {@code host}. */
  Aggregator(String bindAddress, String host, int workers) throws IOException {
    byte[] secret = new byte[SECRET_BYTES];
    new SecureRandom().nextBytes(secret);
    server = ServerSocketChannel.open();
    try {
      server.bind(new InetSocketAddress(bindAddress, 0), workers).configureBlocking(false);
    } catch (IOException | RuntimeException e) {
      server.close();
      throw e;
    }
    ticket =
        new Ticket(host, server.socket().getLocalPort(), HexFormat.of().formatHex(secret), workers);
  }

  Ticket ticket() {
    return ticket;
  }

  /**
   * Serves the workers until they say goodbye.
   *
   * @param weights the weights to start from, overwritten with the final ones
   * @param onReport gets each step's report, summed over the workers
   * @param check throws when the workers' job has failed or the fit is cancelled
   */
  void serve(float[] weights, int reportSize, Consumer<float[]> onReport, Runnable check)
      throws IOException {
    admit(check);
    broadcast(weights);
    float[] report = new float[reportSize];
    while (true) {
      byte message = next(first());
      switch (message) {
        case Link.REPORT -> {
          sum(message, report);
          onReport.accept(report);
        }
        // The weights are not needed again until the final ones arrive.
        case Link.GRADIENT -> sum(message, weights);
        case Link.WEIGHTS -> first().receive(weights, false);
        case Link.GOODBYE -> {
          for (Link link : others()) {
            expect(link, message);
          }
          return;
        }
        default -> throw new IOException("worker 0 sent the unknown message " + message);
      }
    }
  }

  private void sum(byte message, float[] total) throws IOException {
    first().receive(total, false);
    for (Link link : others()) {
      expect(link, message);
      link.receive(total, true);
    }
    if (links.size() > 1) {
      broadcast(total);
    }
  }

  private void broadcast(float[] values) throws IOException {
    for (Link link : links.values()) {
      link.send(values);
    }
  }

  private static void expect(Link link, byte message) throws IOException {
    byte found = next(link);
    if (found != message) {
      throw new IOException("a worker sent message " + found + " while worker 0 sent " + message);
    }
  }

  private static byte next(Link link) throws IOException {
    byte message = link.receiveBytes(1)[0];
    if (message == Link.MISTAKE) {
      throw new BadInputException(link.receiveText());
    }
    return message;
  }

  private Link first() {
    return requireNonNull(links.get(0));
  }

  private List<Link> others() {
    return links.values().stream().skip(1).toList();
  }

  private void admit(Runnable check) throws IOException {
    try (Selector selector = Selector.open()) {
      server.register(selector, SelectionKey.OP_ACCEPT);
      while (links.size() < ticket.workers()) {
        check.run();
        selector.select(Link.POLL_MILLIS);
        selector.selectedKeys().clear();
        SocketChannel channel = server.accept();
        if (channel != null) {
          greet(channel, check);
        }
      }
    }
    server.close();
  }

  /** Keeps the connection only if it gives the secret and a free worker number in time. */
  private void greet(SocketChannel channel, Runnable check) throws IOException {
    long deadline = System.nanoTime() + GREETING_TIME.toNanos();
    var link =
        new Link(
            channel,
            () -> {
              if (System.nanoTime() - deadline > 0) {
                throw new UncheckedIOException(new IOException("no greeting"));
              }
            });
    int worker;
    try {
      worker =
          MessageDigest.isEqual(link.receiveBytes(SECRET_BYTES), ticket.secretBytes())
              ? link.receiveInt()
              : -1;
    } catch (IOException | UncheckedIOException stranger) {
      worker = -1;
    }
    if (worker >= 0 && worker < ticket.workers() && links.putIfAbsent(worker, link) == null) {
      link.checkWith(check);
    } else {
      link.close();
    }
  }

  @Override
  public void close() throws IOException {
    try (server) {
      for (Link link : links.values()) {
        link.close();
      }
    }
  }
}
