package cortado.ml;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import cortado.ml.internal.catalyst.HadoopStorage;
import cortado.ml.internal.checkpoint.EarlyStopping;
import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.Fit;
import cortado.ml.internal.distributed.journal.TrainingHistory;
import cortado.ml.internal.fit.FitOutcome;
import cortado.ml.internal.model.FittedNet;
import cortado.ml.internal.report.ModelTables;
import cortado.ml.internal.report.Texts;
import cortado.ml.param.NeuralNetParams;
import cortado.runtime.BadInputException;
import cortado.runtime.Storage;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
  private final String gradientExchange;
  private final Times times;
  private final List<String> workers;
  private final List<String> notes;
  private final long skippedRows;
  private final String validationMetric;
  private final int bestEpoch;
  private final LinkedHashMap<String, double[]> validation = new LinkedHashMap<>();
  private final ModelTables model;
  private final DeferredFigures deferred;
  private final transient @Nullable FittedNet net;

  TrainingSummary(FitOutcome outcome, NeuralNetParams estimator) {
    Fit.Result result = outcome.result();
    TrainingHistory training = result.history();
    losses = training.losses();
    accuracies = training.accuracies();
    rowsSeen = training.rows();
    steps = training.steps();
    numWorkers = training.workers();
    freshLayers = List.copyOf(outcome.freshLayers());
    aggregation = result.aggregation();
    gradientExchange = result.gradientExchange();
    times = training.times();
    workers = result.workers();
    notes = Stream.concat(outcome.notes().stream(), result.notes().stream()).toList();
    skippedRows = result.skippedRows();
    validationMetric = estimator.getValidationMetric();
    model = ModelTables.of(outcome.fitted().net(), estimator);
    deferred = new DeferredFigures(outcome);
    net = outcome.fitted();
    List<EarlyStopping.Result> history = result.earlyStopping().history();
    bestEpoch =
        history.isEmpty() ? losses.length : history.get(result.earlyStopping().best()).epoch();
    for (EarlyStopping.Result epoch : history) {
      for (Map.Entry<String, Double> metric : epoch.metrics().entrySet()) {
        double[] values =
            validation.computeIfAbsent(
                metric.getKey(), unused -> Arrays.stream(losses).map(loss -> Double.NaN).toArray());
        values[epoch.epoch() - 1] = metric.getValue();
      }
    }
    if (outcome.measuring() != null && hasValidation()) {
      Map<String, Double> metrics = evaluation().metrics();
      if (outcome.shifted()) {
        metrics.forEach(
            (name, value) -> requireNonNull(validation.get(name))[bestEpoch - 1] = value);
      }
    }
  }

  private TrainingSummary(TrainingSummary other, @Nullable FittedNet net) {
    losses = other.losses;
    accuracies = other.accuracies;
    rowsSeen = other.rowsSeen;
    steps = other.steps;
    numWorkers = other.numWorkers;
    freshLayers = other.freshLayers;
    aggregation = other.aggregation;
    gradientExchange = other.gradientExchange;
    times = other.times;
    workers = other.workers;
    notes = other.notes;
    skippedRows = other.skippedRows;
    validationMetric = other.validationMetric;
    bestEpoch = other.bestEpoch;
    model = other.model;
    deferred = other.deferred;
    validation.putAll(other.validation);
    this.net = net;
  }

  /** Returns this summary for the same net after it was read again, or for none meanwhile. */
  TrainingSummary withNet(@Nullable FittedNet value) {
    return new TrainingSummary(this, value);
  }

  /** Whether the fit had rows to validate on. */
  public boolean hasValidation() {
    return !validation.isEmpty();
  }

  /**
   * Returns the epoch that the model is from, counted from 1: the best with {@code patience} or
   * with the default net, else the last.
   */
  public int bestEpoch() {
    return bestEpoch;
  }

  /**
   * Returns what the workers measured on the validation rows after {@link #bestEpoch}: the net's
   * {@code loss}, and those of {@link Evaluation#metrics} or a {@link NeuralNet}'s {@code
   * accuracy}. It is empty without validation.
   */
  public Map<String, Double> validationMetrics() {
    Map<String, Double> metrics = new LinkedHashMap<>();
    validation.forEach((name, history) -> metrics.put(name, history[bestEpoch - 1]));
    return metrics;
  }

  /**
   * Returns one of {@link #validationMetrics} after each epoch; NaN for one in which no step ended.
   */
  public double[] validationHistory(String metric) {
    double[] history = validation.get(metric);
    if (history == null) {
      throw new BadInputException(
          hasValidation()
              ? "validation has no metric \""
                  + metric
                  + "\"; expected one of "
                  + validation.keySet()
              : "this fit had no validation rows");
    }
    return history.clone();
  }

  /**
   * Measures a classifier or a regressor on its validation rows, or else on its training rows. For
   * those, as with MLlib's summaries, the first call runs a Spark job, which reads them again.
   */
  public Evaluation evaluation() {
    Evaluation evaluation = deferred.evaluation(net);
    if (evaluation == null) {
      throw new IllegalStateException(
          "only the summary of a classifier or a regressor, in the JVM that fitted it, has an"
              + " evaluation");
    }
    return evaluation;
  }

  /** Returns a binary classifier's area under the ROC curve, from {@link #evaluation}. */
  public double areaUnderROC() {
    return evaluation().metric("areaUnderROC");
  }

  /**
   * Returns a binary classifier's area under the precision-recall curve, from {@link #evaluation}.
   */
  public double areaUnderPR() {
    return evaluation().metric("areaUnderPR");
  }

  /** Returns the rows that {@code handleInvalid} left out of training and validation. */
  public long skippedRows() {
    return skippedRows;
  }

  /**
   * Returns one self-contained HTML page with the curves, {@link #evaluation}, the columns and
   * their importances, the net and the settings. The first call runs Spark jobs for a classifier or
   * a regressor.
   */
  public String reportHtml() {
    return ReportPage.of(this, deferred.evaluation(net), deferred.columns(net), model);
  }

  /** Writes {@link #reportHtml} to a new file on any Hadoop file system. */
  public void saveReport(String path) {
    Storage storage = HadoopStorage.active();
    if (storage.exists(path)) {
      throw new BadInputException(path + " already exists; expected a new name for the report");
    }
    storage.write(path, reportHtml().getBytes(StandardCharsets.UTF_8));
  }

  @Override
  public String toString() {
    String last = losses.length == 0 ? "" : ", loss=" + Texts.number(losses[losses.length - 1]);
    String best =
        validationMetrics().entrySet().stream()
            .map(metric -> metric.getKey() + "=" + Texts.number(metric.getValue()))
            .collect(joining(", ", ", bestEpoch=" + bestEpoch + ", validation={", "}"));
    return "TrainingSummary: epochs=%s, steps=%s, workers=%s%s%s"
        .formatted(losses.length, steps, numWorkers, last, hasValidation() ? best : "");
  }

  String validationMetric() {
    return validationMetric;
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

  /**
   * Returns where the last steps' gradients were added: {@code driver} or {@code peers}, or {@code
   * none} if the fit sent none, as with one worker or in rounds.
   */
  public String gradientExchange() {
    return gradientExchange;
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
