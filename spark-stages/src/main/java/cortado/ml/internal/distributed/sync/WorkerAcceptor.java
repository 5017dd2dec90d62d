package cortado.ml.internal.distributed.sync;

import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.runtime.collective.Acceptor;
import cortado.runtime.collective.Connection;
import cortado.runtime.collective.Credentials;
import cortado.runtime.collective.Link;
import cortado.runtime.collective.Transport;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.apache.spark.SparkConf;

/** Listens for the workers of one attempt, and owns their connections. Any thread may close it. */
final class WorkerAcceptor implements AutoCloseable {
  private static final Duration POLL = Duration.ofSeconds(1);

  private static final List<String> ENCRYPTION =
      List.of(
          "spark.network.crypto.enabled",
          "spark.ssl.rpc.enabled",
          "spark.authenticate.enableSaslEncryption");

  private final Transport transport;
  private final Acceptor acceptor;
  private final AggregatorAddress address;

  /** Listens on {@code bindAddress}; workers will connect to {@code host}. */
  WorkerAcceptor(String bindAddress, String host, int workers, boolean encrypted)
      throws IOException {
    Credentials credentials = Credentials.draw(encrypted);
    transport = new Transport(credentials, Transport.DRIVER, workers);
    try {
      acceptor = transport.listen(bindAddress);
    } catch (IOException | RuntimeException e) {
      transport.close();
      throw e;
    }
    address = new AggregatorAddress(host, acceptor.port(), credentials, workers);
  }

  /** Listens where Spark's driver does, and encrypts if Spark does. */
  static WorkerAcceptor open(SparkConf conf, int workers) {
    String host = conf.get("spark.driver.host");
    String bindAddress = conf.get("spark.driver.bindAddress", host);
    try {
      return new WorkerAcceptor(
          bindAddress,
          host,
          workers,
          ENCRYPTION.stream().anyMatch(on -> conf.getBoolean(on, false)));
    } catch (IOException e) {
      throw new UncheckedIOException(
          "the aggregator cannot listen on " + bindAddress + ": " + e.getMessage(), e);
    }
  }

  AggregatorAddress address() {
    return address;
  }

  /** As {@link Transport#bytesMoved}. */
  long bytesMoved() {
    return transport.bytesMoved();
  }

  /** Waits for every worker, stops listening, and returns their links in order. */
  List<Link<Message>> admit(BooleanSupplier canCome) throws IOException, InterruptedException {
    try (acceptor) {
      while (true) {
        Optional<List<Connection>> all = acceptor.await(POLL);
        if (all.isPresent()) {
          return all.get().stream().map(worker -> new Link<>(worker, Message.class)).toList();
        }
        if (!canCome.getAsBoolean()) {
          throw new SparkJob.Failure("the executors no longer have room for all workers", null);
        }
      }
    }
  }

  /** Hangs up on everyone, which ends every wait on either side. */
  @Override
  public void close() {
    acceptor.close();
    transport.close();
  }
}
