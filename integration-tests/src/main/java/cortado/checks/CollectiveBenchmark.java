package cortado.checks;

import cortado.runtime.collective.BackgroundSum;
import cortado.runtime.collective.Credentials;
import cortado.runtime.collective.Mesh;
import cortado.runtime.collective.Transport;
import cortado.runtime.collective.WireFormat;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * The processor time that a worker's threads spend on sums among peers on loopback, in the JVM and
 * in the kernel. bench/jvm starts it. The argument {@code tls} turns encryption on.
 */
final class CollectiveBenchmark {
  private static final String HOST = "127.0.0.1";
  private static final int WORKERS = 4;
  private static final int BUCKET = 1 << 18;
  private static final int LARGE = 4_000_000;

  /** The first ones only warm the JVM up. */
  private static final int LAPS = 5;

  private CollectiveBenchmark() {}

  public static void main(String[] arguments) throws Exception {
    Credentials credentials = Credentials.draw(List.of(arguments).contains("tls"));
    List<Transport> transports = new ArrayList<>();
    List<Mesh> meshes = new ArrayList<>();
    List<InetSocketAddress> addresses = new ArrayList<>();
    ExecutorService threads = Executors.newFixedThreadPool(WORKERS);
    try {
      for (int rank = 0; rank < WORKERS; rank++) {
        transports.add(new Transport(credentials, rank, WORKERS));
        meshes.add(new Mesh(transports.get(rank), HOST));
        addresses.add(InetSocketAddress.createUnresolved(HOST, meshes.get(rank).port()));
        meshes.get(rank).call(addresses, Duration.ofSeconds(30));
      }
      List<BackgroundSum> sums =
          meshes.stream()
              .map(mesh -> new BackgroundSum(mesh.complete(WireFormat.FLOAT32)))
              .toList();
      double messages = 2 * (WORKERS - 1);
      double megabytes = messages / WORKERS * Float.BYTES * LARGE / 1e6;
      for (int lap = 0; lap < LAPS; lap++) {
        System.out.printf(
            Locale.ROOT,
            "%.3f ms for each small message, and %.2f ms for each MB, sent and received%n",
            millisPerSum(threads, sums, WORKERS, 1000) / messages,
            millisPerSum(threads, sums, LARGE, 6) / megabytes);
      }
    } finally {
      threads.shutdownNow();
      transports.forEach(Transport::close);
    }
  }

  private static double millisPerSum(
      ExecutorService threads, List<BackgroundSum> sums, int count, int repeats) throws Exception {
    List<Callable<Void>> workers = new ArrayList<>();
    for (BackgroundSum sum : sums) {
      float[] values = new float[count];
      workers.add(
          () -> {
            for (int i = 0; i < repeats; i++) {
              for (int to = count; to > 0; to -= BUCKET) {
                sum.offer(values, Math.max(to - BUCKET, 0), to);
              }
              sum.await();
            }
            return null;
          });
    }
    long before = threadNanos();
    for (Future<Void> worker : threads.invokeAll(workers)) {
      worker.get();
    }
    return (double) (threadNanos() - before) / 1e6 / repeats / WORKERS;
  }

  /** It leaves out the compiler's threads. */
  private static long threadNanos() {
    ThreadMXBean bean = ManagementFactory.getThreadMXBean();
    return Arrays.stream(bean.getAllThreadIds()).map(bean::getThreadCpuTime).sum();
  }
}
