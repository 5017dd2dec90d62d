package cortado.runtime.collective;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Peers on loopback against a plain loop. */
@Timeout(120)
class CollectiveTest {
  private final List<Transport> transports = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void close() {
    transports.forEach(Transport::close);
    threads.shutdownNow();
  }

  /** Fewer values than workers, buckets that are joined, and more than the sockets can hold. */
  @ParameterizedTest
  @CsvSource({"1, 5, 5", "4, 3, 2", "24, 1000, 7", "3, 200003, 10000", "2, 6000001, 6000001"})
  void everyWorkerGetsTheSumInRankOrder(int size, int count, int bucket) throws Exception {
    float[] expected = values(0, count);
    for (int rank = 1; rank < size; rank++) {
      float[] terms = values(rank, count);
      for (int i = 0; i < count; i++) {
        expected[i] += terms[i];
      }
    }
    List<Future<float[]>> sums = new ArrayList<>();
    for (Collective collective : peers(size)) {
      sums.add(
          threads.submit(
              () -> {
                float[] values = values(collective.rank(), count);
                try (var sum = new BackgroundSum(collective)) {
                  for (int to = count; to > 0; to -= bucket) {
                    sum.offer(values, Math.max(to - bucket, 0), to);
                  }
                  sum.await();
                }
                return values;
              }));
    }
    for (Future<float[]> sum : sums) {
      assertThat(Arrays.mismatch(sum.get(), expected)).isEqualTo(-1);
    }
  }

  private List<Collective> peers(int size) throws Exception {
    Credentials credentials = Credentials.draw(false);
    List<Mesh> meshes = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      transports.add(new Transport(credentials, rank, size));
      meshes.add(new Mesh(transports.get(rank), "127.0.0.1"));
    }
    List<InetSocketAddress> addresses =
        meshes.stream()
            .map(m -> InetSocketAddress.createUnresolved("127.0.0.1", m.port()))
            .toList();
    for (Mesh mesh : meshes) {
      mesh.call(addresses, Duration.ofSeconds(30));
    }
    List<Collective> peers =
        meshes.stream().map(mesh -> mesh.complete(WireFormat.FLOAT32)).toList();
    meshes.forEach(Mesh::close);
    return peers;
  }

  /** They differ enough in size for the order of a sum to show. */
  private static float[] values(int rank, int count) {
    var random = new SplittableRandom(rank);
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = Math.scalb(random.nextFloat() - 0.5f, random.nextInt(12));
    }
    return values;
  }
}
