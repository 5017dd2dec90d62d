package cortado.ml.internal.distributed.sync;

import static cortado.runtime.collective.WireFormat.FLOAT32;

import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.worker.ConnectionLost;
import cortado.runtime.FloatSource;
import cortado.runtime.Floats;
import cortado.runtime.PagedFloats;
import cortado.runtime.collective.BackgroundSum;
import cortado.runtime.collective.Collective;
import cortado.runtime.collective.Connection;
import cortado.runtime.collective.Link;
import cortado.runtime.collective.Transport;
import cortado.runtime.collective.WireFormat;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.SparseRows;
import cortado.runtime.program.Exchange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.commons.lang3.function.FailableRunnable;
import org.apache.commons.lang3.function.FailableSupplier;

/**
 * A worker's side of a sync stage. Reports, snapshots and validation go to the driver, and
 * gradients to a {@link Collective}: the worker's peers, or the driver too. A lone worker's reports
 * get no answer.
 *
 * <p>Every wait, also for a peer, ends when the driver hangs up, as it does when the job fails.
 */
final class Uplink implements Exchange, AutoCloseable {
  /** A report's last float is worker 0's wish for a snapshot, which the sum takes to all. */
  static final int REPORT_EXTRAS = 1;

  private static final Duration DRIVER_CONNECT_TIME = Duration.ofSeconds(30);
  private static final long MOST_PEER_CONNECT_MILLIS = 10_000;

  private final Transport transport;
  private final Link<Message> driver;
  private final int worker;
  private final boolean shared;
  private final WireFormat format;
  private final List<Parameter> tables;
  private final Duration peerConnectTime;
  private Collective collective;
  private BackgroundSum buckets;
  private boolean hasPeers;
  private volatile boolean driverIsGone;
  private boolean snapshotAskedFor;
  private long waited;

  Uplink(AggregatorAddress address, int worker, Assignment assignment) {
    this.worker = worker;
    tables = assignment.task().blueprint().gradient().tables();
    shared = address.workers() > 1;
    format = assignment.config().gradientFormat();
    // The workers have to give up on a meeting before the driver takes them for stalled.
    long timeoutMillis = 1000L * assignment.config().workerTimeoutSeconds();
    peerConnectTime = Duration.ofMillis(Math.min(timeoutMillis / 2, MOST_PEER_CONNECT_MILLIS));
    transport = new Transport(address.credentials(), worker, address.workers());
    Connection connection;
    try {
      connection =
          transport
              .call(Transport.DRIVER, address.host(), address.port(), DRIVER_CONNECT_TIME)
              .await();
    } catch (IOException e) {
      transport.close();
      throw new UncheckedIOException(
          "it cannot reach the driver's aggregator at " + address + ": " + e.getMessage(), e);
    }
    driver = new Link<>(connection, Message.class);
    collective = new DriverCollective(driver, worker, address.workers(), format);
    buckets = new BackgroundSum(collective);
    connection.whenEnded(
        reason -> {
          driverIsGone = true;
          transport.close();
        });
  }

  /** Ends every wait soon after a condition comes to hold. */
  void closeWhen(BooleanSupplier condition) {
    transport.closeWhen(condition);
  }

  /** As {@link Transport#bytesMoved}. */
  long bytesMoved() {
    return transport.bytesMoved();
  }

  /** Waits until all workers are there, and meets them if the driver says so. */
  void start(Meeting.Host host) {
    talk(
        () -> {
          try (var meeting = new Meeting(transport, driver)) {
            if (driver.peek() == Message.MEET) {
              meeting.attend(host, peerConnectTime);
            }
            hasPeers = driver.receive(Message.START, 1)[0] != 0;
            if (hasPeers) {
              collective = meeting.peers(format);
              buckets = new BackgroundSum(collective);
            }
          }
        });
    waited = 0;
  }

  /** Returns the state to start from, to be read at once. */
  FloatSource firstState(int size) {
    return PagedFloats.of(
        size, count -> ask(() -> hasPeers ? gatherPage(count) : States.receive(driver, count)));
  }

  private float[] gatherPage(int count) throws IOException {
    int from = Collective.sliceStart(count, worker, collective.size());
    int to = Collective.sliceStart(count, worker + 1, collective.size());
    return joined(collective.gather(States.receive(driver, to - from)));
  }

  private static float[] joined(List<float[]> parts) {
    FloatBuffer all = FloatBuffer.allocate(parts.stream().mapToInt(part -> part.length).sum());
    parts.forEach(all::put);
    return all.array();
  }

  @Override
  public boolean isShared() {
    return shared;
  }

  /** Call before a batch. After it, {@link #isSnapshotAskedFor} is the same on every worker. */
  void askForSnapshot(boolean wish) {
    snapshotAskedFor = wish;
  }

  boolean isSnapshotAskedFor() {
    return snapshotAskedFor;
  }

  @Override
  public Gathered gather(float[] own) {
    List<float[]> parts = shared ? ask(() -> collective.gather(own)) : List.of(own);
    return new Gathered(
        joined(parts), parts.subList(0, worker).stream().mapToInt(part -> part.length).sum());
  }

  @Override
  public void sumReport(float[] report) {
    float[] message = Arrays.copyOf(report, report.length + REPORT_EXTRAS);
    message[report.length] = snapshotAskedFor ? 1 : 0;
    talk(() -> driver.send(Message.REPORT, FLOAT32, message, 0, message.length));
    if (shared) {
      talk(() -> driver.receive(Message.REPORT, FLOAT32, message, 0, message.length));
      System.arraycopy(message, 0, report, 0, report.length);
      snapshotAskedFor = message[report.length] != 0;
    }
  }

  @Override
  public void offerGradient(float[] gradient, int from, int to) {
    buckets.offer(gradient, from, to);
  }

  @Override
  public void awaitGradient() {
    talk(buckets::await);
  }

  @Override
  public List<SparseRows> sumRows(List<SparseRows> gradients) {
    return shared ? ask(() -> collective.sumRows(tables, gradients)) : gradients;
  }

  /**
   * Takes part in a snapshot. If the state had drifted, it returns worker 0's, to be read at once.
   */
  Optional<FloatSource> snapshot(FloatSource state, long done, Times spent) {
    Message answer =
        ask(
            () -> {
              long checksum = shared ? Floats.checksum(state) : 0;
              driver.send(Message.SNAPSHOT, done, checksum, spent.feed(), spent.compute());
              if (worker == 0) {
                States.send(driver, state);
              }
              return answer();
            });
    return answer == Message.ADOPT
        ? Optional.of(
            PagedFloats.of(state.size(), count -> ask(() -> States.receive(driver, count))))
        : Optional.empty();
  }

  /** Sends the validation sums, and returns the driver's answer: CONTINUE, SNAPSHOT or STOP. */
  Message validate(double[] sums) {
    return ask(
        () -> {
          driver.send(Message.VALIDATION, sums);
          return answer();
        });
  }

  private Message answer() throws IOException {
    Message answer = driver.peek();
    driver.receive(answer, 0);
    return answer;
  }

  /** Returns the nanoseconds that the worker has spent in this class since the last call. */
  long takeWaited() {
    long total = waited;
    waited = 0;
    return total;
  }

  private void talk(FailableRunnable<IOException> io) {
    ask(
        () -> {
          io.run();
          return true;
        });
  }

  /** Counts the time as waiting, and turns a failure into {@link ConnectionLost}. */
  private <T> T ask(FailableSupplier<T, IOException> io) {
    long start = System.nanoTime();
    try {
      return io.get();
    } catch (IOException e) {
      throw new ConnectionLost(e, hasPeers && !driverIsGone);
    } finally {
      waited += System.nanoTime() - start;
    }
  }

  @Override
  public void close() {
    buckets.close();
    transport.close();
  }
}
