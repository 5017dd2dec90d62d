package cortado.runtime.collective;

import cortado.runtime.layout.Report;
import cortado.runtime.layout.SparseRows;
import cortado.runtime.program.Exchange;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.BrokenBarrierException;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** The exchange among workers that are threads of one JVM. Sums are taken in worker order. */
public final class ThreadExchange implements Exchange {
  private static final Duration TIMEOUT = Duration.ofMinutes(2);

  private final CyclicBarrier barrier;
  private final float[][] parts;
  private final List<List<SparseRows>> rows;
  private final int worker;
  private final Report layout;
  private final Consumer<float[]> listener;

  private ThreadExchange(
      CyclicBarrier barrier,
      float[][] parts,
      List<List<SparseRows>> rows,
      int worker,
      Report layout,
      Consumer<float[]> listener) {
    this.layout = layout;
    this.listener = listener;
    this.barrier = barrier;
    this.parts = parts;
    this.rows = rows;
    this.worker = worker;
  }

  /**
   * Returns one end for each worker. The first one's thread gives each summed report to the
   * listener.
   */
  public static List<Exchange> among(int workers, Report layout, Consumer<float[]> listener) {
    var barrier = new CyclicBarrier(workers);
    float[][] parts = new float[workers][];
    List<List<SparseRows>> rows = new ArrayList<>(Collections.nCopies(workers, List.of()));
    return IntStream.range(0, workers)
        .<Exchange>mapToObj(
            worker ->
                new ThreadExchange(
                    barrier, parts, rows, worker, layout, worker == 0 ? listener : report -> {}))
        .toList();
  }

  @Override
  public boolean isShared() {
    return parts.length > 1;
  }

  @Override
  public Gathered gather(float[] own) {
    parts[worker] = own;
    awaitOthers();
    var all = FloatBuffer.allocate(Arrays.stream(parts).mapToInt(part -> part.length).sum());
    Arrays.stream(parts).forEach(all::put);
    int from = Arrays.stream(parts, 0, worker).mapToInt(part -> part.length).sum();
    awaitOthers();
    return new Gathered(all.array(), from);
  }

  @Override
  public void sumReport(float[] report) {
    parts[worker] = report.clone();
    awaitOthers();
    Arrays.fill(report, 0);
    for (float[] part : parts) {
      layout.merge(report, part);
    }
    awaitOthers();
    listener.accept(report);
  }

  @Override
  public void offerGradient(float[] values, int from, int to) {
    parts[worker] = Arrays.copyOfRange(values, from, to);
    awaitOthers();
    Arrays.fill(values, from, to, 0);
    for (float[] part : parts) {
      for (int i = 0; i < part.length; i++) {
        values[from + i] += part[i];
      }
    }
    awaitOthers();
  }

  /** There is nothing to wait for, since {@link #offerGradient} blocks. */
  @Override
  public void awaitGradient() {}

  @Override
  public List<SparseRows> sumRows(List<SparseRows> gradients) {
    rows.set(worker, gradients);
    awaitOthers();
    List<SparseRows> sum = SparseRows.sum(rows);
    awaitOthers();
    return sum;
  }

  private void awaitOthers() {
    try {
      barrier.await(TIMEOUT.toSeconds(), TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("the worker was interrupted");
    } catch (BrokenBarrierException | TimeoutException e) {
      throw new IllegalStateException("another worker has stopped", e);
    }
  }
}
