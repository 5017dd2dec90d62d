package cortado.ml.internal.catalyst;

import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import java.io.Serializable;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.executor.CoarseGrainedExecutorBackend;
import org.apache.spark.resource.ResourceInformation;

/**
 * What the driver decides about a task's hardware. The task completes it with what Spark gave it.
 *
 * @param ownsHost whether the JVM may use the host's first GPU unasked, as in local mode
 */
public record Hardware(String device, int threads, boolean ownsHost) implements Serializable {
  /** Begins the reason that an executor gives for leaving. */
  static final String GPU_LOST = "its GPU is lost: ";

  private static final int EXIT_STATUS = 1;

  static {
    ExecutorRuntime.whenGpuIsLost(Hardware::endExecutor);
  }

  public static Hardware forScoring(SparkContext context, String device) {
    return new Hardware(device, context.getConf().getInt("spark.task.cpus", 1), context.isLocal());
  }

  /** In local mode, shares out the cores that a stage of so few tasks would leave idle. */
  public Hardware amongTasks(SparkContext context, int tasks) {
    if (!context.isLocal()) {
      return this;
    }
    int cores = SparkInternals.localCores(context);
    return new Hardware(device, Math.max(threads, cores / Math.max(tasks, 1)), ownsHost);
  }

  public Placement placement() {
    TaskContext task = TaskContext.get();
    ResourceInformation gpus = task == null ? null : task.resourcesJMap().get("gpu");
    boolean wantsGpu = device.equals("auto") || device.equals("cuda");
    if (wantsGpu && gpus != null && gpus.addresses().length > 0) {
      return Placement.onGpu(gpus.addresses()[0], threads);
    }
    // Catalyst evaluates rows from createDataFrame on the driver, which on a cluster has no GPU.
    boolean noGpu = !ownsHost && (device.equals("auto") || (task == null && wantsGpu));
    return new Placement(noGpu ? "cpu" : device, 0, threads);
  }

  /**
   * Only a new process can use the GPU again, and the cluster manager starts one. The driver hears
   * of this before any task fails of it, so no task uses up its attempts here. A driver, and so
   * local mode, has no such backend and stays.
   */
  private static void endExecutor(String cause) {
    SparkEnv env = SparkEnv.get();
    if (env != null
        && env.executorBackend().isDefined()
        && env.executorBackend().get() instanceof CoarseGrainedExecutorBackend backend) {
      backend.exitExecutor(EXIT_STATUS, GPU_LOST + cause, null, /* notifyDriver= */ true);
    }
  }
}
