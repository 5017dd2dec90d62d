package cortado.runtime;

import cortado.runtime.plan.Exchange;
import cortado.runtime.solver.Learner;
import java.util.SplittableRandom;

/** One worker of a fit. */
public final class Trainer implements AutoCloseable {
  private final TrainingTask task;
  private final Learner learner;
  private final long seed;
  private final Exchange exchange;

  Trainer(TrainingTask task, Learner learner, int worker, Exchange exchange) {
    this.task = task;
    this.learner = learner;
    this.exchange = exchange;
    seed = new SplittableRandom(task.seed()).nextLong() + worker;
  }

  /**
   * Takes a step with this worker's part of the batch, which may be empty. Returns the summed
   * report.
   */
  public float[] step(Batch batch) {
    batch.loadInto(learner.net(), task.blueprint());
    return learner.step(seed, exchange);
  }

  public float[] weights() {
    return learner.weights();
  }

  @Override
  public void close() {
    learner.close();
  }
}
