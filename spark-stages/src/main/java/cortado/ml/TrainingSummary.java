package cortado.ml;

import cortado.ml.training.Fit;
import cortado.ml.training.Tally;
import cortado.ml.training.Times;
import java.io.Serializable;
import java.util.List;

/** How a fit went. Each row is measured as it is trained on, before that step's update. */
public final class TrainingSummary implements Serializable {
  private static final long serialVersionUID = 1;

  private final double[] losses;
  private final double[] accuracies;
  private final long rowsSeen;
  private final long steps;
  private final int numWorkers;
  private final List<String> freshLayers;
  private final String aggregation;
  private final Times times;
  private final List<String> workers;
  private final List<String> notes;

  TrainingSummary(Fit.Result result, List<String> freshLayers) {
    Tally tally = result.tally();
    losses = tally.losses();
    accuracies = tally.accuracies();
    rowsSeen = tally.rows();
    steps = tally.steps();
    numWorkers = tally.workers();
    this.freshLayers = List.copyOf(freshLayers);
    aggregation = result.aggregation();
    times = tally.times();
    workers = result.workers();
    notes = result.notes();
  }

  /** Returns each epoch's mean loss, without weight decay. */
  public double[] lossHistory() {
    return losses.clone();
  }

  /**
   * Returns each epoch's accuracy: a classifier's top-1, else the net's first Accuracy layer's,
   * else NaN.
   */
  public double[] accuracyHistory() {
    return accuracies.clone();
  }

  /** Returns the rows trained on, each counted once for every epoch. */
  public long rowsSeen() {
    return rowsSeen;
  }

  /** Returns the number of updates. */
  public long steps() {
    return steps;
  }

  /** Returns the layers that started from their fillers and not from given weights. */
  public List<String> freshLayers() {
    return freshLayers;
  }

  /** Returns how many workers trained. */
  public int numWorkers() {
    return numWorkers;
  }

  /** Returns each worker's executor, threads and device. It is empty if none had to train. */
  public List<String> workers() {
    return workers;
  }

  /** Returns how the workers' results were combined: {@code sync} or {@code rounds}. */
  public String aggregation() {
    return aggregation;
  }

  /** Returns what the fit decided or survived, such as each restart. */
  public List<String> notes() {
    return notes;
  }

  /** Returns the time that the mean worker took to fetch its shard and to prepare its batches. */
  public double feedSeconds() {
    return times.feed() / 1e9;
  }

  /** Returns the time that the mean worker spent on planning, both passes and the updates. */
  public double computeSeconds() {
    return times.compute() / 1e9;
  }

  /** Returns the time that the mean worker waited for the others, the network and snapshots. */
  public double exchangeSeconds() {
    return times.exchange() / 1e9;
  }
}
