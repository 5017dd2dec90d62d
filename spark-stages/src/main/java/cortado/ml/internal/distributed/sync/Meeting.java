package cortado.ml.internal.distributed.sync;

import cortado.runtime.collective.Collective;
import cortado.runtime.collective.Link;
import cortado.runtime.collective.Mesh;
import cortado.runtime.collective.Transport;
import cortado.runtime.collective.WireFormat;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How workers become peers. Each tells the driver where it listens, gets everyone's address, calls
 * the others and says what went wrong, if anything. An object is one worker's side of that.
 */
final class Meeting implements AutoCloseable {
  /** The name under which others reach a worker, and the address that it listens on. */
  record Host(String name, String bindAddress) {}

  private final Transport transport;
  private final Link<Message> driver;
  private @Nullable Mesh mesh;

  Meeting(Transport transport, Link<Message> driver) {
    this.transport = transport;
    this.driver = driver;
  }

  /** The driver's side. Returns why the workers cannot be peers, if they cannot. */
  static Optional<String> hold(List<Link<Message>> workers) throws IOException {
    for (Link<Message> worker : workers) {
      worker.send(Message.MEET);
    }
    List<String> addresses = receiveAll(workers);
    String all = addresses.contains("") ? "" : String.join("\n", addresses);
    for (Link<Message> worker : workers) {
      worker.sendText(Message.MEET, all);
    }
    return receiveAll(workers).stream().filter(problem -> !problem.isEmpty()).findFirst();
  }

  private static List<String> receiveAll(List<Link<Message>> workers) throws IOException {
    List<String> texts = new ArrayList<>();
    for (Link<Message> worker : workers) {
      texts.add(worker.receiveText(Message.MEET));
    }
    return texts;
  }

  /** Throws only if the connection to the driver fails. */
  void attend(Host host, Duration connectTime) throws IOException {
    driver.receive(Message.MEET, 0);
    String worker = "worker %d on %s".formatted(transport.rank(), host.name);
    String problem = "";
    try {
      mesh = new Mesh(transport, host.bindAddress);
    } catch (IOException e) {
      problem = worker + " cannot listen: " + e.getMessage();
    }
    driver.sendText(Message.MEET, mesh == null ? "" : host.name + ":" + mesh.port());
    String all = driver.receiveText(Message.MEET);
    if (mesh != null && !all.isEmpty()) {
      try {
        mesh.call(all.lines().map(Meeting::address).toList(), connectTime);
      } catch (IOException e) {
        problem = worker + " cannot reach a peer: " + e.getMessage();
      }
    }
    driver.sendText(Message.MEET, problem);
  }

  /** Call it once the driver has said that all have met. */
  Collective peers(WireFormat format) throws IOException {
    if (mesh == null) {
      throw new IOException("got a start among peers without a meeting");
    }
    return mesh.complete(format);
  }

  private static InetSocketAddress address(String text) {
    int colon = text.lastIndexOf(':');
    return InetSocketAddress.createUnresolved(
        text.substring(0, colon), Integer.parseInt(text.substring(colon + 1)));
  }

  @Override
  public void close() {
    if (mesh != null) {
      mesh.close();
    }
  }
}
