package cortado.ml.internal.catalyst;

import static java.util.stream.Collectors.toMap;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.ExecutorCacheTaskLocation;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.scheduler.TaskInfo;

/** Remembers where each partition's latest task has run, also if it left no result. */
public final class TaskHomes extends JobListener {
  private final Map<Integer, ExecutorCacheTaskLocation> homes = new ConcurrentHashMap<>();

  private TaskHomes(SparkContext context) {
    super(context);
  }

  /** Watches the jobs that the calling thread starts from now on. */
  public static TaskHomes watch(SparkContext context) {
    var homes = new TaskHomes(context);
    homes.listen();
    return homes;
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    TaskInfo task = event.taskInfo();
    if (isWatched(event.stageId()) && task.attemptNumber() == 0) {
      homes.put(task.partitionId(), new ExecutorCacheTaskLocation(task.host(), task.executorId()));
    }
  }

  /** Returns those executors that are still there, as preferred locations. */
  public Map<Integer, String> locations() {
    List<String> alive =
        context.isLocal() ? List.of() : SparkInternals.list(context.getExecutorIds().toList());
    return homes.entrySet().stream()
        .filter(home -> alive.contains(home.getValue().executorId()))
        .collect(toMap(Map.Entry::getKey, home -> home.getValue().toString()));
  }
}
