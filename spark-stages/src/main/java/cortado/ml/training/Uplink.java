package cortado.ml.training;

import cortado.runtime.plan.Exchange;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.SocketChannel;

/**
 * A worker's side of the exchange. A lone worker sends its reports without waiting for an answer.
 */
final class Uplink implements Exchange, AutoCloseable {
  private static final int CONNECT_MILLIS = 60_000;

  /** The driver has hung up, because the fit has failed elsewhere or was cancelled. */
  static final class Dropped extends RuntimeException {
    private static final long serialVersionUID = 1;

    Dropped(IOException cause) {
      super("the connection to the driver was lost", cause);
    }
  }

  private final Link link;
  private final boolean shared;
  private float[] offered = new float[0];

  Uplink(Ticket ticket, int worker, Runnable check) throws IOException {
    SocketChannel channel = SocketChannel.open();
    try {
      channel.socket().connect(new InetSocketAddress(ticket.host(), ticket.port()), CONNECT_MILLIS);
      link = new Link(channel, check);
      link.put(ticket.secretBytes()).send(worker);
    } catch (IOException e) {
      channel.close();
      throw new IOException(
          "worker " + worker + " cannot reach the driver's aggregator at " + ticket + ": " + e, e);
    }
    shared = ticket.workers() > 1;
  }

  float[] initialWeights(int size) {
    float[] weights = new float[size];
    talk(() -> link.receive(weights, false));
    return weights;
  }

  @Override
  public boolean isShared() {
    return shared;
  }

  @Override
  public void sumReport(float[] report) {
    sum(Link.REPORT, report);
  }

  @Override
  public void offerGradient(float[] gradient, int from, int to) {
    offered = gradient;
  }

  @Override
  public void awaitGradient() {
    sum(Link.GRADIENT, offered);
  }

  /** Worker 0 sends the result; the others have the same weights. */
  void sendWeights(float[] weights) {
    talk(() -> link.put(Link.WEIGHTS).send(weights));
  }

  void sendMistake(String message) {
    talk(() -> link.put(Link.MISTAKE).send(message));
  }

  void sayGoodbye() {
    talk(() -> link.put(Link.GOODBYE).flush());
  }

  private void sum(byte message, float[] values) {
    talk(
        () -> {
          link.put(message).send(values);
          if (shared) {
            link.receive(values, false);
          }
        });
  }

  private static void talk(Conversation conversation) {
    try {
      conversation.run();
    } catch (IOException e) {
      throw new Dropped(e);
    }
  }

  @Override
  public void close() throws IOException {
    link.close();
  }

  private interface Conversation {
    void run() throws IOException;
  }
}
