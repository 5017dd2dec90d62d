package cortado.ml.internal.distributed.sync;

import static cortado.ml.internal.distributed.journal.DistributedConfig.DRIVER;
import static cortado.ml.internal.distributed.journal.DistributedConfig.PEERS;

import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.journal.Aggregation;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Journal;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.runtime.collective.Link;
import cortado.runtime.layout.GradientLayout;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Decides where each attempt of a fit adds its gradients. The bits are the same either way, so one
 * attempt may differ from the last, and a link that has come back is used again.
 */
public final class ExchangeChoice {

  /** The driver adds this many bytes in a few milliseconds, which is not worth more ports. */
  private static final long LEAST_BYTES_FOR_PEERS = 4 << 20;

  /** A link may carry a greeting and yet stall on full packets. */
  private static final int MOST_STALLED_ATTEMPTS = 2;

  private final Consumer<String> notes;
  private String last = Aggregation.NO_EXCHANGE;
  private long lastStart;
  private int stalledAttempts;

  public ExchangeChoice(Consumer<String> notes) {
    this.notes = notes;
  }

  /** Returns the choice for the latest attempt. */
  String last() {
    return last;
  }

  /** Returns whether the workers are peers now. The journal is as the last attempt left it. */
  boolean choose(List<Link<Message>> workers, Assignment assignment, Journal journal)
      throws IOException {
    // A step's reports come before its gradients.
    boolean stepped = journal.history().batches() > lastStart + assignment.schedule().iterSize();
    stalledAttempts = last.equals(PEERS) && !stepped ? stalledAttempts + 1 : 0;
    lastStart = journal.latest().batches();
    String setting = assignment.config().gradientExchange();
    if (workers.size() == 1 || setting.equals(DRIVER)) {
      last = workers.size() == 1 ? Aggregation.NO_EXCHANGE : DRIVER;
    } else if (setting.equals(PEERS)) {
      Optional<String> problem = Meeting.hold(workers);
      if (problem.isPresent()) {
        throw new SparkJob.Failure(
            problem.get()
                + "; let the executors reach each other's ports, or set gradientExchange to auto",
            null);
      }
      last = PEERS;
    } else if (!isLarge(assignment)) {
      last = DRIVER;
    } else {
      Optional<String> problem =
          stalledAttempts < MOST_STALLED_ATTEMPTS
              ? Meeting.hold(workers)
              : Optional.of(
                  stalledAttempts + " attempts among peers ended within their first step");
      if (problem.isPresent() && !last.equals(DRIVER)) {
        notes.accept("The driver adds the gradients, because " + problem.get());
      }
      last = problem.isPresent() ? DRIVER : PEERS;
    }
    return last.equals(PEERS);
  }

  /** A table counts with one of its rows for each row of the batch. */
  private static boolean isLarge(Assignment assignment) {
    Schedule schedule = assignment.schedule();
    GradientLayout layout = assignment.task().blueprint().gradient();
    long rows =
        layout.tables().stream()
            .mapToLong(table -> (long) Math.min(table.rows(), schedule.batchSize()) * table.width())
            .sum();
    return Float.BYTES * (layout.size() + rows) * schedule.workers() >= LEAST_BYTES_FOR_PEERS;
  }
}
