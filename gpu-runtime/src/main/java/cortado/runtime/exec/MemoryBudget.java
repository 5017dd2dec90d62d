package cortado.runtime.exec;

import com.sun.management.OperatingSystemMXBean;
import cortado.kernels.Device;
import cortado.runtime.BadInputException;
import cortado.runtime.data.GroupLimit;
import cortado.runtime.data.RaggedInputs;
import cortado.runtime.plan.Blueprint;
import java.lang.management.ManagementFactory;

/**
 * The bytes that one task may spend on activations. A host grants any allocation and kills the
 * process that then uses too much, so there the limit has to be worked out beforehand.
 */
final class MemoryBudget {
  /** Larger passes are no faster on a CPU, and an executor scores on each of its cores. */
  private static final long HOST_SCORING = 128L << 20;

  private static final int HOST_TOKENS = 2048;
  private static final long GPU_SCORING = 1L << 30;
  private static final long LEAST_TRAINING = 256L << 20;
  private static final long MOST_HOST_TRAINING = 2L << 30;

  private MemoryBudget() {}

  static GroupLimit scoring(Blueprint blueprint, RaggedInputs ragged, Device device) {
    long free = device.freeBytes();
    GroupLimit fitting =
        GroupLimit.of(
            blueprint, ragged, free == 0 ? HOST_SCORING : Math.min(free / 8, GPU_SCORING));
    return free > 0 || ragged.isEmpty() || fitting.equals(GroupLimit.NONE)
        ? fitting
        : new GroupLimit(Math.min(fitting.size(), HOST_TOKENS));
  }

  /**
   * Returns half of the free memory, and leaves the rest for scratch and rounding. Call it before
   * the worker has allocated anything.
   */
  static long training(TrainingTask task, Device device, int threads) {
    if (!GroupLimit.applies(task.blueprint())) {
      return Long.MAX_VALUE;
    }
    long free = device.freeBytes();
    if (free > 0) {
      return (free - resident(task)) / 2;
    }
    Runtime jvm = Runtime.getRuntime();
    long host =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    requireRoom(task, host - jvm.totalMemory());
    double share = Math.min((double) threads / jvm.availableProcessors(), 1);
    long left = (long) ((double) (host - jvm.maxMemory()) * share) - resident(task);
    return Math.max(Math.min(left / 2, MOST_HOST_TRAINING), LEAST_TRAINING);
  }

  static void requireRoom(TrainingTask task, long bytes) {
    long needed = resident(task) + LEAST_TRAINING;
    if (needed > bytes) {
      throw new BadInputException(
          "a worker needs %d MiB outside the Java heap, and its host or container has %d MiB there; raise spark.executor.memoryOverhead, or train fewer weights with loraRank or freezeBase"
              .formatted(needed >> 20, bytes >> 20));
    }
  }

  /** The weights, the solver's histories, the gradient, its sum over parts and one spare vector. */
  private static long resident(TrainingTask task) {
    Blueprint blueprint = task.blueprint();
    return Float.BYTES
        * (blueprint.state().weightsSize()
            + (long) task.solver().histories() * blueprint.state().learnedSize()
            + 3L * blueprint.gradient().size());
  }
}
