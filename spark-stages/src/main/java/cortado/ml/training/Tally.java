package cortado.ml.training;

import cortado.runtime.ClassifierNet;
import cortado.runtime.graph.Ratio;
import cortado.runtime.plan.Report;
import java.util.ArrayList;
import java.util.List;

/** Adds the steps' reports up into each epoch's loss and accuracy. */
public final class Tally {
  /** Hears of each step. */
  public interface Listener {
    void stepped(Tally tally);
  }

  private final Schedule schedule;
  private final Report layout;
  private final List<Epoch> epochs = new ArrayList<>();
  private long steps;
  private long rows;

  Tally(Schedule schedule, Report layout) {
    this.schedule = schedule;
    this.layout = layout;
  }

  void add(float[] report) {
    if (schedule.epochOf(steps) == epochs.size()) {
      epochs.add(new Epoch());
    }
    Epoch epoch = epochs.get(epochs.size() - 1);
    int batch = schedule.rowsOf(steps++);
    rows += batch;
    epoch.rows += batch;
    epoch.loss += batch * layout.loss(report);
    Ratio accuracy = layout.metrics().get(ClassifierNet.ACCURACY);
    if (accuracy != null) {
      epoch.hits += accuracy.sum(report);
      epoch.labels += accuracy.count(report);
    }
  }

  public Schedule schedule() {
    return schedule;
  }

  public long steps() {
    return steps;
  }

  public long rows() {
    return rows;
  }

  /**
   * Returns the mean of each epoch's step losses, weighted by their rows. The last may be partial.
   */
  public double[] losses() {
    return epochs.stream().mapToDouble(epoch -> epoch.loss / epoch.rows).toArray();
  }

  public double[] accuracies() {
    return epochs.stream().mapToDouble(epoch -> epoch.hits / Math.max(epoch.labels, 1)).toArray();
  }

  private static final class Epoch {
    double rows;
    double loss;
    double hits;
    double labels;
  }
}
