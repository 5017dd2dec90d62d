package cortado.ml.param;

import cortado.ml.internal.distributed.journal.DistributedConfig;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.Params;

/** The Params that say how the workers of a fit share their work and survive faults. */
public interface ClusterParams extends Params {
  @Default("sync")
  default Param<String> aggregation() {
    return Choices.param(
        uid(),
        "aggregation",
        "whether the workers add their gradients at every step, or train alone and average their"
            + " weights after each round",
        DistributedConfig.AGGREGATIONS);
  }

  default String getAggregation() {
    return getOrDefault(aggregation());
  }

  @Default("50")
  default IntParam localSteps() {
    return new IntParam(
        uid(),
        "localSteps",
        "the number of steps in a round; the end of an epoch also ends a round (> 0)",
        ParamValidators.gt(0));
  }

  default int getLocalSteps() {
    return (Integer) getOrDefault(localSteps());
  }

  @Default("auto")
  default Param<String> gradientExchange() {
    return Choices.param(
        uid(),
        "gradientExchange",
        "whether `sync` adds the gradients on the driver or among the workers; `auto` chooses by"
            + " their size",
        DistributedConfig.EXCHANGES);
  }

  default String getGradientExchange() {
    return getOrDefault(gradientExchange());
  }

  @Default("float32")
  default Param<String> gradientPrecision() {
    return Choices.param(
        uid(),
        "gradientPrecision",
        "the type in which `sync` sends gradients; `bf16` halves the bytes, and the sum is still"
            + " computed in 32 bits",
        DistributedConfig.PRECISIONS);
  }

  default String getGradientPrecision() {
    return getOrDefault(gradientPrecision());
  }

  @Default("")
  default Param<String> checkpointDir() {
    return new Param<>(
        uid(),
        "checkpointDir",
        "a folder on any Hadoop file system for checkpoints, from which a new driver resumes the"
            + " fit");
  }

  default String getCheckpointDir() {
    return getOrDefault(checkpointDir());
  }

  @Default("30")
  default IntParam snapshotSeconds() {
    return new IntParam(
        uid(),
        "snapshotSeconds",
        "the seconds of training between two snapshots; 0 takes one after every step (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getSnapshotSeconds() {
    return (Integer) getOrDefault(snapshotSeconds());
  }

  @Default("3")
  default IntParam maxRestarts() {
    return new IntParam(
        uid(),
        "maxRestarts",
        "how many times a fit may restart from the same snapshot before it fails (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getMaxRestarts() {
    return (Integer) getOrDefault(maxRestarts());
  }

  @Default("30")
  default IntParam workerTimeoutSeconds() {
    return new IntParam(
        uid(),
        "workerTimeoutSeconds",
        "the seconds without a heartbeat or progress after which a worker counts as lost (> 0)",
        ParamValidators.gt(0));
  }

  default int getWorkerTimeoutSeconds() {
    return (Integer) getOrDefault(workerTimeoutSeconds());
  }

  /**
   * The setters of these Params.
   *
   * @param <E> the estimator itself
   */
  interface Setters<E extends Setters<E>> extends ClusterParams {
    default E setAggregation(String value) {
      return Stages.with(self(), aggregation(), value);
    }

    default E setLocalSteps(int value) {
      return Stages.with(self(), localSteps(), value);
    }

    default E setGradientExchange(String value) {
      return Stages.with(self(), gradientExchange(), value);
    }

    default E setGradientPrecision(String value) {
      return Stages.with(self(), gradientPrecision(), value);
    }

    default E setCheckpointDir(String value) {
      return Stages.with(self(), checkpointDir(), value);
    }

    default E setSnapshotSeconds(int value) {
      return Stages.with(self(), snapshotSeconds(), value);
    }

    default E setMaxRestarts(int value) {
      return Stages.with(self(), maxRestarts(), value);
    }

    default E setWorkerTimeoutSeconds(int value) {
      return Stages.with(self(), workerTimeoutSeconds(), value);
    }

    @SuppressWarnings("unchecked") // E is the implementing class.
    private E self() {
      return (E) this;
    }
  }
}
