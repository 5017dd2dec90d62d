package cortado.ml.internal.distributed;

import java.util.List;

/** A way to turn the work of several workers into one model. */
interface Aggregation {
  /**
   * Trains from the journal's latest snapshot to the end of the schedule.
   *
   * @return where each worker trained
   * @throws Job.Failure if another attempt might succeed
   */
  List<String> train(Assignment assignment, Cluster.Claim claim, Journal journal)
      throws InterruptedException;

  /** Returns where the last attempt added its gradients. */
  default String gradientExchange() {
    return ExchangeChoice.NONE;
  }
}
