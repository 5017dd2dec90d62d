package cortado.ml.internal.distributed.journal;

import java.util.concurrent.TimeUnit;

/** Decides when a snapshot is worth its cost. */
public final class SnapshotInterval {
  /** Short epochs then lose at most a twentieth of their time to snapshots. */
  private static final int WORK_PER_COST = 20;

  private final Schedule schedule;
  private final long interval;
  private long last = System.nanoTime();
  private long cost;

  public SnapshotInterval(Assignment assignment) {
    schedule = assignment.schedule();
    interval = TimeUnit.SECONDS.toNanos(assignment.config().snapshotSeconds());
  }

  /** Whether to take one once that many batches are done. */
  public boolean isDue(long done) {
    long worked = System.nanoTime() - last;
    return done == schedule.batches()
        || (schedule.endsStep(done)
            && (worked >= interval
                || (schedule.endsEpoch(done) && worked >= WORK_PER_COST * cost)));
  }

  public void take(Runnable snapshot) {
    long start = System.nanoTime();
    snapshot.run();
    last = System.nanoTime();
    cost = last - start;
  }
}
