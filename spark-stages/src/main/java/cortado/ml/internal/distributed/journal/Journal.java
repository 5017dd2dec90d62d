package cortado.ml.internal.distributed.journal;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.checkpoint.Checkpoints;
import cortado.ml.internal.checkpoint.EarlyStopping;
import cortado.ml.internal.checkpoint.Snapshot;
import cortado.ml.internal.checkpoint.SnapshotStore;
import cortado.ml.internal.checkpoint.Times;
import cortado.runtime.FloatSource;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.layout.Report;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The driver's record of a fit: the latest snapshot, and the reports that have come since. */
public final class Journal {
  private final Schedule schedule;
  private final Report layout;
  private final Checkpoints checkpoints;
  private final SnapshotStore store;
  private final Consumer<Progress> listener;
  private Snapshot latest;
  private TrainingHistory history;
  private EarlyStopping earlyStopping;

  /** The task whose outcome the next snapshot keeps as the best, if it is. */
  private @Nullable TrainingTask improved;

  private volatile boolean writing;
  private long announced;
  private long since = System.nanoTime();

  public Journal(
      Schedule schedule,
      Report layout,
      Snapshot start,
      Checkpoints checkpoints,
      SnapshotStore store,
      Consumer<Progress> listener) {
    this.schedule = schedule;
    this.layout = layout;
    this.checkpoints = checkpoints;
    this.store = store;
    this.listener = listener;
    latest = start;
    earlyStopping = start.earlyStopping();
    history = new TrainingHistory(schedule, layout, start);
  }

  public Snapshot latest() {
    return latest;
  }

  public TrainingHistory history() {
    return history;
  }

  public boolean isFinished() {
    return latest.batches() == schedule.batches() || latest.earlyStopping().stopped();
  }

  /** Begins an attempt, and forgets the reports whose steps it will take again. */
  public void rewind() {
    history = new TrainingHistory(schedule, layout, latest);
    earlyStopping = latest.earlyStopping();
    improved = null;
    since = System.nanoTime();
  }

  /** Takes the next batch's report, summed over the workers. The listener hears a step once. */
  public void add(float[] report, Assignment assignment) {
    history.add(report);
    if (schedule.endsStep(history.batches()) && !assignment.validatesAfter(history.batches())) {
      announce(Map.of());
    }
  }

  /**
   * Takes the validation sums of all workers after the last report. Returns whether a snapshot has
   * to follow at once, to keep the best weights or to end the fit.
   */
  public boolean addValidation(double[] sums, Assignment assignment) {
    Validation validation = requireNonNull(assignment.validation());
    long done = history.batches();
    int epoch =
        done == schedule.batches() ? schedule.epochOf(done - 1) + 1 : schedule.epochOf(done);
    Map<String, Double> metrics =
        Collections.unmodifiableMap(validation.metrics(sums, assignment.heldRows()));
    earlyStopping =
        earlyStopping.after(
            new EarlyStopping.Result(epoch, metrics),
            validation.beats(metrics, earlyStopping.bestMetrics()),
            validation.patience());
    announce(metrics);
    boolean best =
        validation.patience() > 0 && earlyStopping.best() == earlyStopping.history().size() - 1;
    improved = best ? assignment.task() : null;
    return best || earlyStopping.stopped();
  }

  public boolean hasStopped() {
    return earlyStopping.stopped();
  }

  private void announce(Map<String, Double> validation) {
    if (history.batches() > announced) {
      announced = history.batches();
      listener.accept(history.progress(validation));
    }
  }

  /**
   * Makes a snapshot of the state after the last report.
   *
   * @param given it is read once, in order
   * @param spent the workers' time since the last snapshot, summed
   */
  public void keep(FloatSource given, Times spent) throws IOException {
    FloatSource state = store.keep(given);
    long now = System.nanoTime();
    if (improved != null) {
      writing = true;
      try {
        earlyStopping = earlyStopping.with(store.keep(improved.outcomeOf(state)));
      } finally {
        writing = false;
      }
      improved = null;
    }
    latest = history.snapshot(state, spent.mean(schedule.workers(), now - since), earlyStopping);
    store.retain(latest);
    since = now;
  }

  /** Lets the latest snapshot outlive the driver. */
  public void checkpoint() {
    writing = true;
    try {
      checkpoints.save(latest, isFinished());
    } finally {
      writing = false;
    }
  }

  /** Whether the workers are waiting for a file that needs nothing of them. Any thread may ask. */
  public boolean isWriting() {
    return writing;
  }
}
