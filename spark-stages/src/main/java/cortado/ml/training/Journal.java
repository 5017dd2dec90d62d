package cortado.ml.training;

import cortado.ml.TrainingProgress;
import cortado.runtime.plan.Report;
import java.util.function.Consumer;

/** The driver's record of a fit: the latest snapshot, and the reports that have come since. */
final class Journal {
  private final Schedule schedule;
  private final Report layout;
  private final Checkpoints checkpoints;
  private final Consumer<TrainingProgress> listener;
  private Snapshot latest;
  private Tally tally;
  private long announced;
  private long since = System.nanoTime();

  Journal(
      Schedule schedule,
      Report layout,
      Snapshot start,
      Checkpoints checkpoints,
      Consumer<TrainingProgress> listener) {
    this.schedule = schedule;
    this.layout = layout;
    this.checkpoints = checkpoints;
    this.listener = listener;
    latest = start;
    tally = new Tally(schedule, layout, start);
  }

  Snapshot latest() {
    return latest;
  }

  Tally tally() {
    return tally;
  }

  boolean isFinished() {
    return latest.batches() == schedule.batches();
  }

  /** Begins an attempt, and forgets the reports whose steps it will take again. */
  void rewind() {
    tally = new Tally(schedule, layout, latest);
    since = System.nanoTime();
  }

  /** Takes the next batch's report, summed over the workers. The listener hears a step once. */
  void add(float[] report) {
    tally.add(report);
    if (schedule.endsStep(tally.batches()) && tally.batches() > announced) {
      announced = tally.batches();
      listener.accept(tally.progress());
    }
  }

  /**
   * Makes a snapshot of the state after the last report.
   *
   * @param spent the workers' time since the last snapshot, summed
   */
  void keep(float[] state, Times spent) {
    long now = System.nanoTime();
    latest = tally.snapshot(state, spent.mean(schedule.workers(), now - since));
    since = now;
  }

  /** Lets the latest snapshot outlive the driver. */
  void checkpoint() {
    checkpoints.save(latest, isFinished());
  }
}
