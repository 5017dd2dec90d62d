package cortado.ml.training;

import cortado.ml.internals.Internals;
import cortado.runtime.spec.BadInputException;
import java.time.Duration;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/**
 * Decides how many workers a fit has, and refuses a setting under which they could never all run.
 */
final class Cluster {
  private static final Duration EXECUTOR_WAIT = Duration.ofSeconds(60);
  private static final List<String> ENCRYPTION =
      List.of(
          "spark.network.crypto.enabled",
          "spark.ssl.rpc.enabled",
          "spark.authenticate.enableSaslEncryption");

  private Cluster() {}

  /** {@code asked} is 0 for one worker for each GPU, or else for each executor. */
  static int workers(SparkContext context, int asked) throws InterruptedException {
    SparkConf conf = context.getConf();
    boolean elastic =
        !context.isLocal() && conf.getBoolean("spark.dynamicAllocation.enabled", false);
    for (String setting : ENCRYPTION) {
      if (!context.isLocal() && conf.getBoolean(setting, false)) {
        throw new BadInputException(
            setting
                + " is true, but weights and gradients would travel unencrypted; training on an"
                + " encrypted cluster is not supported");
      }
    }
    if (elastic) {
      if (asked > 1) {
        throw new BadInputException(
            "numWorkers is "
                + asked
                + ", but spark.dynamicAllocation.enabled rules out the barrier stage that they"
                + " need; expected 1");
      }
      return 1;
    }
    // Spark itself would take ten minutes to give up on a barrier stage that cannot fit.
    long deadline = System.nanoTime() + (context.isLocal() ? 0 : EXECUTOR_WAIT.toNanos());
    while (Internals.slots(context) < Math.max(asked, 1)) {
      if (System.nanoTime() - deadline >= 0) {
        throw new BadInputException(
            "numWorkers is %d, but Spark has room for %d tasks at once; expected no more than that"
                .formatted(Math.max(asked, 1), Internals.slots(context)));
      }
      Thread.sleep(Link.POLL_MILLIS);
    }
    if (asked > 0 || context.isLocal()) {
      return Math.max(asked, 1);
    }
    int gpus =
        conf.contains("spark.task.resource.gpu.amount")
            ? conf.getInt("spark.executor.resource.gpu.amount", 1)
            : 1;
    return Math.min(Internals.executors(context) * gpus, Internals.slots(context));
  }
}
