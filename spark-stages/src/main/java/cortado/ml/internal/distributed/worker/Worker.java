package cortado.ml.internal.distributed.worker;

import cortado.ml.internal.catalyst.ProgressMeter;
import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.journal.Assignment;
import cortado.runtime.FloatSource;
import cortado.runtime.exec.BatchFeed;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.Trainer;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.layout.StateLayout;
import cortado.runtime.program.Exchange;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.TaskKilledException;

/** What a training task has in either aggregation: a trainer on its device, and a stopwatch. */
public final class Worker implements AutoCloseable {
  private final ExecutorRuntime runtime = ExecutorRuntime.shared();
  private final Assignment assignment;
  private final int index;
  private final Placement placement;
  private final Trainer trainer;
  private long feed;
  private long lapStart = System.nanoTime();

  /** Starts from the frozen weights and the state after that many batches. */
  public Worker(
      Assignment assignment,
      int index,
      Exchange exchange,
      FloatSource frozen,
      FloatSource state,
      long done) {
    this.assignment = assignment;
    this.index = index;
    TrainingTask task = assignment.task();
    placement = assignment.hardware().placement();
    trainer =
        runtime.trainer(
            placement,
            task,
            frozen,
            state,
            done,
            assignment.schedule().stepsIn(done),
            index,
            exchange);
  }

  /**
   * Comes between two pieces of a task's work, and so also counts as progress. Cancelling a job
   * only raises a flag in its tasks.
   */
  public static void stopIfKilled() {
    ProgressMeter.current().advance();
    if (TaskContext.get().isInterrupted()) {
      throw new TaskKilledException("the fit was cancelled");
    }
  }

  public ShuffledShard spool(Supplier<Iterator<ByteBuffer>> rows) {
    long start = System.nanoTime();
    var shard = new ShuffledShard(assignment, index, rows.get());
    feed += System.nanoTime() - start;
    return shard;
  }

  public BatchFeed feed(ShuffledShard shard) {
    return shard.feed(trainer);
  }

  /** Trains on the batch that {@code loading} hands to the trainer. */
  public void train(Runnable loading) {
    stopIfKilled();
    long start = System.nanoTime();
    loading.run();
    feed += System.nanoTime() - start;
    trainer.learn();
    ProgressMeter.current().endStep();
  }

  /** Ends any step that lacks batches, and returns this worker's validation sums. */
  public double[] validate(ShuffledShard shard) {
    trainer.finish();
    StateLayout layout = assignment.task().blueprint().state();
    FloatSource outcome = assignment.task().outcomeOf(trainer.state());
    return shard
        .holdout()
        .measure(layout.weights(layout.frozenOf(trainer.weightsView()), outcome), placement);
  }

  /** Ends any step that lacks batches, and returns the state. */
  public FloatSource state() {
    trainer.finish();
    return trainer.state();
  }

  public void restore(FloatSource state, long done) {
    trainer.restore(state, done, assignment.schedule().stepsIn(done));
  }

  /** Splits the time since the last lap. What was neither feeding nor waiting is compute. */
  public Times lap(long waited) {
    long now = System.nanoTime();
    var times = new Times(feed, now - lapStart - feed - waited, waited);
    lapStart = now;
    feed = 0;
    return times;
  }

  public String describe() {
    return "executor %s, %d thread%s, %s"
        .formatted(
            SparkEnv.get().executorId(),
            placement.threads(),
            placement.threads() == 1 ? "" : "s",
            runtime.describe(placement));
  }

  @Override
  public void close() {
    trainer.close();
  }
}
