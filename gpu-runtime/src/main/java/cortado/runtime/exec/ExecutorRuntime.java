package cortado.runtime.exec;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.DeviceLostException;
import cortado.kernels.Resources;
import cortado.kernels.registry.Devices;
import cortado.runtime.BadInputException;
import cortado.runtime.FloatSource;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Field;
import cortado.runtime.data.Shard;
import cortado.runtime.layout.StateLayout;
import cortado.runtime.program.Exchange;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.LongFunction;
import java.util.function.Predicate;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.jspecify.annotations.Nullable;

/** Owns a JVM's devices, its Arrow memory and the models loaded for scoring. Thread-safe. */
public final class ExecutorRuntime implements AutoCloseable {
  /** Long enough to bridge the gap between two tasks or two micro-batches. */
  private static final Duration KEEP_IDLE = Duration.ofSeconds(10);

  private static @Nullable ExecutorRuntime shared;

  private final BiFunction<String, Integer, Device> opener;
  private final Duration keepIdle;
  private final BufferAllocator allocator = new RootAllocator();
  private final Map<DeviceKey, Device> devices = new HashMap<>();
  private final Map<ModelKey, LoadedModel> models = new HashMap<>();
  private final ScheduledThreadPoolExecutor sweeper;
  private @Nullable ScheduledFuture<?> nextSweep;

  /**
   * Makes a runtime of its own, which opens devices by name and GPU number through {@code opener}.
   */
  public ExecutorRuntime(BiFunction<String, Integer, Device> opener, Duration keepIdle) {
    this.opener = opener;
    this.keepIdle = keepIdle;
    sweeper =
        new ScheduledThreadPoolExecutor(
            1, new DefaultThreadFactory("cortado-sweeper", /* daemon= */ true));
    sweeper.setKeepAliveTime(1, TimeUnit.SECONDS);
    sweeper.allowCoreThreadTimeOut(true);
  }

  /** Returns this JVM's runtime, which is never closed. */
  public static synchronized ExecutorRuntime shared() {
    if (shared == null) {
      // Arrow would fail in a static initialiser, and every later task with NoClassDefFoundError.
      if (!Object.class.getModule().isOpen("java.nio", RootAllocator.class.getModule())) {
        throw new BadInputException(
            "this JVM does not let Arrow reach its buffers; start java with"
                + " --add-opens=java.base/java.nio=ALL-UNNAMED, as spark-submit does");
      }
      shared = new ExecutorRuntime(Devices::open, KEEP_IDLE);
    }
    return shared;
  }

  /** Whether a failure is the user's to put right, and its message says all that they need. */
  public static boolean isForUsers(Throwable failure) {
    return failure instanceof BadInputException
        || (failure instanceof DeviceException && !isDeviceLoss(failure));
  }

  /** Whether a failure has left its JVM without GPUs. Another JVM could still do the work. */
  public static boolean isDeviceLoss(Throwable failure) {
    return failure instanceof DeviceLostException;
  }

  /** As {@link Devices#whenGpuIsLost}. */
  public static void whenGpuIsLost(Consumer<String> reaction) {
    Devices.whenGpuIsLost(reaction);
  }

  /** Opens a placement's device if need be, and returns its name and description. */
  public String describe(Placement placement) {
    Device device = device(placement);
    return device.name() + " (" + device.description() + ")";
  }

  public Batch batch(List<Field> fields, int capacity) {
    return new Batch(allocator, fields, capacity);
  }

  /** Starts a worker from the given flat weights. */
  public Trainer trainer(
      Placement placement, TrainingTask task, float[] weights, int worker, Exchange exchange) {
    return new Trainer(
        task, FloatSource.of(weights), device(placement), placement.threads(), worker, exchange);
  }

  /**
   * Starts a worker from a {@link Trainer#state} that was taken after that many batches and steps.
   *
   * @param frozen the weights that a state leaves out
   */
  public Trainer trainer(
      Placement placement,
      TrainingTask task,
      FloatSource frozen,
      FloatSource state,
      long batches,
      long steps,
      int worker,
      Exchange exchange) {
    StateLayout layout = task.blueprint().state();
    FloatSource weights = layout.weights(frozen, FloatSource.placed(layout.size(), Map.of()));
    var opened = new Resources();
    return opened.orClose(
        () -> {
          Trainer trainer =
              opened.add(
                  new Trainer(
                      task, weights, device(placement), placement.threads(), worker, exchange));
          trainer.restore(state, batches, steps);
          return trainer;
        });
  }

  /**
   * Starts to supply a trainer with a shard's rows.
   *
   * @param rowsOf gives the rows of a batch, by its number; it runs on any thread, one call at a
   *     time
   * @param end the number of the first batch that will not be asked for
   */
  public BatchFeed feed(
      Trainer trainer, Shard shard, int capacity, LongFunction<int[]> rowsOf, long end) {
    var resources = new Resources();
    List<Field> fields = shard.fields();
    return resources.orClose(
        () -> new BatchFeed(resources, trainer, shard, () -> batch(fields, capacity), rowsOf, end));
  }

  /** Lends a model to a task. All tasks on one device share its weights. */
  public synchronized Scorer scorer(Placement placement, ScoringTask task) {
    Device device = device(placement);
    LoadedModel model =
        models.computeIfAbsent(
            new ModelKey(task.id(), device), unused -> new LoadedModel(task, device));
    scheduleSweep();
    return model.lend(placement.threads());
  }

  /** Frees a model at once, if no task has it on loan. */
  public synchronized void unload(ScoringTask task) {
    free(key -> key.id.equals(task.id()), Duration.ZERO);
  }

  /** Returns the bytes that are allocated on all devices and for Arrow batches. */
  public synchronized long bytesInUse() {
    dropLostDevices();
    return allocator.getAllocatedMemory()
        + devices.values().stream().mapToLong(Device::bytesInUse).sum();
  }

  /** Frees the models that no task has used for that long. */
  public synchronized void freeModelsIdleFor(Duration time) {
    free(key -> true, time);
  }

  private void free(Predicate<ModelKey> chosen, Duration time) {
    dropLostDevices();
    try (var freed = new Resources()) {
      List<ModelKey> idle =
          models.keySet().stream()
              .filter(
                  key -> chosen.test(key) && requireNonNull(models.get(key)).hasBeenIdleFor(time))
              .toList();
      idle.forEach(key -> freed.add(requireNonNull(models.remove(key))));
    }
  }

  private synchronized Device device(Placement placement) {
    dropLostDevices();
    return devices.computeIfAbsent(
        new DeviceKey(placement.device(), placement.gpu()), key -> opener.apply(key.name, key.gpu));
  }

  /**
   * Forgets lost GPUs without closing them: nothing there can be freed, and other tasks may still
   * hold their handles.
   */
  private void dropLostDevices() {
    if (devices.values().removeIf(Device::isLost)) {
      models.keySet().removeIf(key -> key.device.isLost());
    }
  }

  private synchronized void scheduleSweep() {
    if (nextSweep == null && !models.isEmpty()) {
      nextSweep = sweeper.schedule(this::sweep, keepIdle.toNanos() / 2, TimeUnit.NANOSECONDS);
    }
  }

  private synchronized void sweep() {
    nextSweep = null;
    freeModelsIdleFor(keepIdle);
    scheduleSweep();
  }

  /** Throws if a trainer, a scorer or a batch is still open. */
  @Override
  public synchronized void close() {
    dropLostDevices();
    try (var all = new Resources()) {
      all.add(allocator);
      devices.values().forEach(all::add);
      all.onClose(sweeper::shutdownNow);
      freeModelsIdleFor(Duration.ZERO);
    }
  }

  private record DeviceKey(String name, int gpu) {}

  private record ModelKey(UUID id, Device device) {}
}
