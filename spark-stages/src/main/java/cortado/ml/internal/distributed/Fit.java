package cortado.ml.internal.distributed;

import cortado.ml.internal.catalyst.SparkInternals;
import cortado.ml.internal.checkpoint.CheckpointFile;
import cortado.ml.internal.checkpoint.EarlyStopping;
import cortado.ml.internal.distributed.journal.DistributedConfig;
import cortado.ml.internal.distributed.journal.Progress;
import cortado.ml.internal.distributed.journal.Schedule;
import cortado.ml.internal.distributed.journal.TrainingHistory;
import cortado.ml.internal.distributed.journal.Validation;
import cortado.ml.internal.input.shuffle.InputRows;
import cortado.ml.internal.input.shuffle.RowPartitioner;
import cortado.runtime.FloatSource;
import cortado.runtime.Floats;
import cortado.runtime.Weights;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.exec.TrainingTask;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * One run of training, as plain values that no longer depend on any Param.
 *
 * @param held null unless the fit validates
 */
public record Fit(
    TrainingTask task,
    InputRows rows,
    @Nullable Held held,
    int batchSize,
    Length length,
    DistributedConfig config) {
  private static final int BASE_MODEL_ROWS_PER_WORKER = 32;

  /** The rows to validate on, and how. */
  public record Held(InputRows rows, Validation validation) {}

  /** A fit ends at whichever limit comes first. */
  public record Length(int epochs, long steps) {
    long batches(long perEpoch, int iterSize) {
      return (long) Math.min((double) perEpoch * epochs, (double) steps * iterSize);
    }
  }

  /**
   * The outcome of a fit.
   *
   * @param workers where each worker last trained
   * @param notes what the fit decided or survived
   * @param skippedRows the invalid ones, among those for training and for validation
   */
  public record Result(
      Weights weights,
      TrainingHistory history,
      String aggregation,
      String gradientExchange,
      List<String> workers,
      List<String> notes,
      EarlyStopping earlyStopping,
      long skippedRows) {}

  /** Trains from the flat weights. The calling thread does nothing but call the listener. */
  public Result run(FloatSource weights, Consumer<Progress> listener) {
    SparkContext context = SparkInternals.context(rows.data());
    var relay = new ProgressRelay(context);
    return relay.run(() -> new Coordinator(this, context, relay).run(weights), listener);
  }

  /**
   * Returns a limit on the default number of workers. A base model's gradient is large beside the
   * work on a few rows, and its defaults are not made for the rounds of dynamic allocation.
   */
  int mostWorkers(boolean elastic) {
    if (config.numWorkers() > 0 || !GroupLimit.applies(task.blueprint())) {
      return Integer.MAX_VALUE;
    }
    return elastic ? 1 : Math.max(batchSize / BASE_MODEL_ROWS_PER_WORKER, 1);
  }

  Schedule schedule(long count, int workers) {
    int iterSize = task.solver().iterSize();
    return new Schedule(
        count,
        batchSize,
        workers,
        iterSize,
        length.batches(Schedule.batchesPerEpoch(count, batchSize), iterSize));
  }

  /** Returns all that a checkpoint has to share with this fit to be of use to it. */
  Map<String, String> identity(
      RowPartitioner.Census census,
      RowPartitioner.Census heldCensus,
      FloatSource weights,
      String aggregation) {
    Map<String, String> identity = new LinkedHashMap<>(task.settings());
    identity.put("batchSize", String.valueOf(batchSize));
    Schedule schedule = schedule(census.rows(), 1);
    identity.put("steps", String.valueOf(schedule.steps()));
    if (schedule.iterSize() > 1) {
      identity.put("batches", String.valueOf(schedule.batches()));
    }
    identity.put("numWorkers", String.valueOf(config.numWorkers()));
    identity.put("aggregation", aggregation);
    identity.put("localSteps", String.valueOf(config.localSteps()));
    identity.put("gradientPrecision", config.gradientPrecision());
    identity.put("the number of rows", String.valueOf(census.rows()));
    identity.put("the checksum of the rows", Long.toHexString(census.checksum()));
    identity.put("the checksum of the first weights", Long.toHexString(Floats.checksum(weights)));
    if (held != null) {
      identity.put(CheckpointFile.VALIDATION_KEY, held.validation.metric());
      identity.put("patience", String.valueOf(held.validation.patience()));
      identity.put("validationTol", String.valueOf(held.validation.tolerance()));
      identity.put("what validation measures", String.valueOf(held.validation.measure()));
      identity.put("the checksum of the validation rows", Long.toHexString(heldCensus.checksum()));
    }
    return identity;
  }
}
