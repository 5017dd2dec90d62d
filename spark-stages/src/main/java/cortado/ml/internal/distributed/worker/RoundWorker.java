package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.runtime.exec.BatchFeed;
import cortado.runtime.layout.Report;
import cortado.runtime.program.Exchange;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** A worker that trains alone, and keeps its plans, buffers and feed from one round to the next. */
final class RoundWorker implements AutoCloseable {
  private final Deque<float[]> batchReports = new ArrayDeque<>();
  private final Assignment assignment;
  private final int index;
  private final Worker worker;
  private final BatchFeed feed;
  private boolean used;

  /** Opens it for a first round. */
  RoundWorker(RoundWork round, int index, ShuffledShard shard) {
    this.index = index;
    assignment = round.assignment();
    Exchange recorder = Exchange.alone(report -> batchReports.add(report.clone()));
    worker =
        new Worker(assignment, index, recorder, round.frozen(), round.firstState(), round.from());
    try {
      feed = worker.feed(shard);
    } catch (RuntimeException e) {
      worker.close();
      throw e;
    }
  }

  /** {@code spooled} is the time that this task has taken to fetch the shard, in nanoseconds. */
  RoundResult train(RoundWork round, long spooled) {
    if (used) {
      var unused = worker.lap(0);
      worker.restore(round.firstState(), round.from());
    }
    used = true;
    Schedule schedule = assignment.schedule();
    for (long next = round.from(); next < round.to(); next++) {
      long number = next;
      // A step on no rows would still move the weights, by momentum and decay.
      if (schedule.rowsOf(number, index) > 0) {
        worker.train(() -> feed.load(number));
      }
    }
    float[] state = worker.state().toArray();
    Report layout = assignment.task().blueprint().report();
    long trained = 0;
    List<float[]> reports = new ArrayList<>();
    for (long next = round.from(); next < round.to(); next++) {
      int part = schedule.rowsOf(next, index);
      trained += part;
      reports.add(part > 0 ? batchReports.remove() : new float[layout.size()]);
    }
    var host = new RoundResult.Host(SparkInternals.taskLocation(), worker.describe());
    Times spent = worker.lap(0).plus(new Times(spooled, 0, 0));
    return new RoundResult(state, trained, layout, reports, spent, List.of(host));
  }

  @Override
  public void close() {
    try (worker) {
      feed.close();
    }
  }
}
