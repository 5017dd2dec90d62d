package cortado.checks.hosts;

import java.io.File;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;
import org.apache.spark.util.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Stops a worker's thread for good, wherever it is, and leaves its executor running. It does so
 * once a file with the executor's address appears in the folder {@link #FOLDER}, and removes it.
 */
public final class TaskHanger implements SparkPlugin, ExecutorPlugin {
  public static final String FOLDER = "spark.checks.hangFolder";

  private final ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
  private volatile @Nullable Thread task;

  @Override
  public @Nullable DriverPlugin driverPlugin() {
    return null;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    return this;
  }

  @Override
  public void init(PluginContext context, Map<String, String> extra) {
    var order = new File(context.conf().get(FOLDER), Utils.localHostName());
    var unused = clock.scheduleWithFixedDelay(() -> obey(order), 0, 20, TimeUnit.MILLISECONDS);
  }

  @Override
  public void onTaskStart() {
    task = Thread.currentThread();
  }

  @SuppressWarnings("removal") // Nothing else stops one thread from outside.
  private void obey(File order) {
    Thread victim = task;
    if (victim != null && order.exists()) {
      victim.suspend();
      if (!isWorking(victim) || !order.delete()) {
        victim.resume();
      }
    }
  }

  private static boolean isWorking(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getClassName().matches(".*\\.(Uplink|Worker)"));
  }

  @Override
  public void shutdown() {
    clock.shutdown();
  }
}
