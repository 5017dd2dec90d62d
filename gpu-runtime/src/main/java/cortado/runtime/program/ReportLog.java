package cortado.runtime.program;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.layout.Report;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Keeps the reports of a lone worker's steps on its device, so that the host need not wait for each
 * step. They are read, checked and passed on about twenty times a second.
 */
final class ReportLog {
  private static final int MAX_ROWS = 128;
  private static final long PERIOD_NANOS = 50_000_000;

  private final Backend backend;
  private final Tensor rows;
  private final Tensor cursor;
  private final List<Entry> entries = new ArrayList<>();
  private int allowed = 1;
  private long firstNanos;

  /** Each report has {@code size} floats. */
  ReportLog(int size, Device device, Backend backend, Resources owner) {
    this.backend = backend;
    rows =
        Transfers.allocate(device, owner, "reports", Math.multiplyExact(MAX_ROWS, size))
            .reshape(Shape.of(MAX_ROWS, size));
    cursor = Transfers.zeros(device, backend, owner, "report count", 1);
  }

  /** Returns the operation that logs a program's report. */
  Op append(Tensor report) {
    return new Op.Append(report, rows, cursor);
  }

  /** Queues a step that ends in {@link #append}, and reads the log if it is time to. */
  void record(long step, Report layout, Exchange exchange, Kernel work) {
    if (entries.isEmpty()) {
      firstNanos = System.nanoTime();
    }
    work.run();
    entries.add(new Entry(step, layout, exchange));
    if (entries.size() >= allowed || System.nanoTime() - firstNanos > PERIOD_NANOS) {
      drain();
    }
  }

  /** Waits for the queued steps, and hands their reports to their exchanges in order. */
  void drain() {
    if (entries.isEmpty()) {
      return;
    }
    List<Entry> due = List.copyOf(entries);
    entries.clear();
    float[] values = Transfers.read(backend, rows.slice(0, 0, due.size()));
    Transfers.write(backend, new float[1], cursor);
    long fitting = PERIOD_NANOS * due.size() / Math.max(System.nanoTime() - firstNanos, 1);
    allowed = (int) Math.max(1, Math.min(fitting, MAX_ROWS));
    for (int i = 0; i < due.size(); i++) {
      Entry entry = due.get(i);
      float[] report = Arrays.copyOfRange(values, i * rows.dim(1), (i + 1) * rows.dim(1));
      entry.layout.deliver(report, entry.step, entry.exchange::sumReport);
    }
  }

  /** The layout is the step's own, because the limit of an index may be its number of rows. */
  private record Entry(long step, Report layout, Exchange exchange) {}
}
