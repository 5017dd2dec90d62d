package cortado.ml.internal.distributed.journal;

import cortado.ml.internal.distributed.cluster.Cluster;
import java.util.List;

/** A way to turn the work of several workers into one model. */
public interface Aggregation {
  /** What {@link #gradientExchange} returns if no gradients were exchanged. */
  String NO_EXCHANGE = "none";

  /**
   * Trains from the journal's latest snapshot to the end of the schedule.
   *
   * @return where each worker trained
   * @throws SparkJob.Failure if another attempt might succeed
   */
  List<String> train(Assignment assignment, Cluster.Claim claim, Journal journal)
      throws InterruptedException;

  /** Returns where the last attempt added its gradients. */
  default String gradientExchange() {
    return NO_EXCHANGE;
  }
}
