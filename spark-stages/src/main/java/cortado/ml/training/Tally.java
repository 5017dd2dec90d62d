package cortado.ml.training;

import cortado.ml.TrainingProgress;
import cortado.runtime.graph.Ratio;
import cortado.runtime.plan.Report;
import java.util.ArrayList;
import java.util.List;

/** Adds the batches' reports up into each epoch's loss and accuracy. */
public final class Tally {
  private final Schedule schedule;
  private final Report layout;
  private final List<Epoch> epochs = new ArrayList<>();
  private final int iterSize;
  private long batches;
  private long rows;

  Tally(Schedule schedule, Report layout, int iterSize) {
    this.iterSize = iterSize;
    this.schedule = schedule;
    this.layout = layout;
  }

  void add(float[] report) {
    if (schedule.epochOf(batches) == epochs.size()) {
      epochs.add(new Epoch());
    }
    Epoch epoch = epochs.get(epochs.size() - 1);
    int batch = schedule.rowsOf(batches++);
    rows += batch;
    epoch.rows += batch;
    epoch.loss += batch * layout.loss(report);
    Ratio accuracy = layout.metrics().values().stream().findFirst().orElse(null);
    if (accuracy != null) {
      epoch.hits += accuracy.sum(report);
      epoch.labels += accuracy.count(report);
    }
  }

  /** Whether the last batch ended a step. */
  boolean hasStepped() {
    return batches % iterSize == 0 || batches == schedule.batches();
  }

  TrainingProgress progress() {
    int epoch = epochs.size();
    return new TrainingProgress(
        epoch, steps(), totalSteps(), rows, losses()[epoch - 1], accuracies()[epoch - 1]);
  }

  public int workers() {
    return schedule.workers();
  }

  public long steps() {
    return (batches + iterSize - 1) / iterSize;
  }

  public long totalSteps() {
    return (schedule.batches() + iterSize - 1) / iterSize;
  }

  public long rows() {
    return rows;
  }

  /**
   * Returns the mean of each epoch's batch losses, weighted by their rows. The last may be partial.
   */
  public double[] losses() {
    return epochs.stream().mapToDouble(epoch -> epoch.loss / epoch.rows).toArray();
  }

  /** Each is NaN if the net reports no accuracy. */
  public double[] accuracies() {
    return epochs.stream()
        .mapToDouble(
            epoch ->
                layout.metrics().isEmpty() ? Double.NaN : epoch.hits / Math.max(epoch.labels, 1))
        .toArray();
  }

  private static final class Epoch {
    double rows;
    double loss;
    double hits;
    double labels;
  }
}
