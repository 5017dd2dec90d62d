package cortado.ml.internal.distributed.journal;

import cortado.ml.internal.checkpoint.EarlyStopping;
import cortado.ml.internal.checkpoint.EpochSums;
import cortado.ml.internal.checkpoint.Snapshot;
import cortado.ml.internal.checkpoint.Times;
import cortado.runtime.FloatSource;
import cortado.runtime.autograd.Ratio;
import cortado.runtime.layout.Report;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Adds the batches' reports up into each epoch's loss and accuracy. */
public final class TrainingHistory {
  private final Schedule schedule;
  private final Report layout;
  private final List<EpochSums> epochs;
  private long batches;
  private long rows;
  private Times times;
  private double firstLoss = Double.NaN;
  private double peakLoss;

  TrainingHistory(Schedule schedule, Report layout, Snapshot start) {
    this.schedule = schedule;
    this.layout = layout;
    epochs = new ArrayList<>(start.epochs());
    batches = start.batches();
    rows = epochs.stream().mapToLong(EpochSums::rows).sum();
    times = start.times();
  }

  void add(float[] report) {
    int index = schedule.epochOf(batches);
    if (index == epochs.size()) {
      epochs.add(new EpochSums(0, 0, 0, 0));
    }
    EpochSums epoch = epochs.get(index);
    double loss = layout.loss(report);
    firstLoss = batches == 0 ? loss : firstLoss;
    peakLoss = Math.max(peakLoss, loss);
    int batch = schedule.rowsOf(batches++);
    rows += batch;
    Ratio accuracy = layout.metrics().values().stream().findFirst().orElse(null);
    epochs.set(
        index,
        new EpochSums(
            epoch.rows() + batch,
            epoch.loss() + batch * loss,
            epoch.hits() + (accuracy == null ? 0 : accuracy.sum(report)),
            epoch.labels() + (accuracy == null ? 0 : accuracy.count(report))));
  }

  Snapshot snapshot(FloatSource state, Times spent, EarlyStopping earlyStopping) {
    times = times.plus(spent);
    return new Snapshot(state, workers(), batches, List.copyOf(epochs), times, earlyStopping);
  }

  Progress progress(Map<String, Double> validation) {
    EpochSums epoch = epochs.get(epochs.size() - 1);
    return new Progress(
        epochs.size(), steps(), schedule.steps(), rows, loss(epoch), accuracy(epoch), validation);
  }

  public long batches() {
    return batches;
  }

  public int workers() {
    return schedule.workers();
  }

  public long steps() {
    return schedule.stepsIn(batches);
  }

  public long rows() {
    return rows;
  }

  public Times times() {
    return times;
  }

  /** Returns each epoch's mean loss. The last epoch may be partial. */
  public double[] losses() {
    return epochs.stream().mapToDouble(TrainingHistory::loss).toArray();
  }

  /** Returns the first batch's loss or, if the fit has resumed since, the least of an epoch. */
  public double firstLoss() {
    return Double.isNaN(firstLoss) ? Arrays.stream(losses()).min().orElse(0) : firstLoss;
  }

  /** Returns the highest loss of a batch, or of an epoch before the fit resumed. */
  public double peakLoss() {
    return Arrays.stream(losses()).reduce(peakLoss, Math::max);
  }

  /** Each is NaN if the net reports no accuracy. */
  public double[] accuracies() {
    return epochs.stream().mapToDouble(this::accuracy).toArray();
  }

  private static double loss(EpochSums epoch) {
    return epoch.loss() / (double) epoch.rows();
  }

  private double accuracy(EpochSums epoch) {
    return layout.metrics().isEmpty() ? Double.NaN : epoch.hits() / Math.max(epoch.labels(), 1);
  }
}
