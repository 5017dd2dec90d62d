package cortado.ml.training;

import cortado.ml.TrainingProgress;
import cortado.ml.internals.ColumnReader;
import cortado.ml.internals.Internals;
import cortado.runtime.TrainingTask;
import cortado.runtime.spec.BadInputException;
import cortado.runtime.spec.Weights;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.Dataset;

/**
 * One run of training, as plain values that no longer depend on any Param.
 *
 * @param readers one for each of the task's fields, in their order
 */
public record Fit(
    TrainingTask task,
    List<ColumnReader> readers,
    int batchSize,
    Length length,
    Teamwork teamwork) {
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
   */
  public record Result(
      Weights weights, Tally tally, String aggregation, List<String> workers, List<String> notes) {}

  /** Trains from the flat weights. The calling thread does nothing but call the listener. */
  public Result run(Dataset<?> data, float[] weights, Consumer<TrainingProgress> listener) {
    if (data.isStreaming()) {
      throw new BadInputException("the DataFrame is a stream; expected a batch of rows to fit on");
    }
    SparkContext context = Internals.context(data);
    var relay = new Relay(context);
    return relay.run(() -> new Coordinator(this, context, relay).run(data, weights), listener);
  }

  Schedule schedule(long rows, int workers) {
    int iterSize = task.solver().iterSize();
    return new Schedule(
        rows,
        batchSize,
        workers,
        iterSize,
        length.batches(Schedule.batchesPerEpoch(rows, batchSize), iterSize));
  }

  /** Returns all that a checkpoint has to share with this fit to be of use to it. */
  Map<String, String> identity(Dealer.Census census, float[] weights) {
    Map<String, String> identity = new LinkedHashMap<>(task.settings());
    identity.put("batchSize", String.valueOf(batchSize));
    identity.put("steps", String.valueOf(schedule(census.rows(), 1).steps()));
    identity.put("numWorkers", String.valueOf(teamwork.numWorkers()));
    identity.put("aggregation", teamwork.aggregation());
    identity.put("localSteps", String.valueOf(teamwork.localSteps()));
    identity.put("gradientPrecision", teamwork.gradientPrecision());
    identity.put("the number of rows", String.valueOf(census.rows()));
    identity.put("the checksum of the rows", Long.toHexString(census.checksum()));
    identity.put("the checksum of the first weights", Long.toHexString(Snapshot.checksum(weights)));
    return identity;
  }
}
