package cortado.ml.internal.distributed.cluster;

import cortado.ml.internal.catalyst.SparkInternals;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;

/**
 * What Spark's settings say of a cluster, whether or not its executors have come yet.
 *
 * @param executors the most executors that it will have; empty if the settings leave that open
 * @param awaited the executors that come without any work to call them
 * @param executor what each has, if the settings say so
 */
public record Capacity(
    OptionalInt executors, OptionalInt awaited, Optional<SparkInternals.Executor> executor) {
  private static final Pattern LOCAL_CLUSTER =
      Pattern.compile("local-cluster\\[\\s*(\\d+)\\s*,\\s*(\\d+)\\s*,.*");

  public static Capacity of(SparkConf conf) {
    String master = conf.get("spark.master");
    boolean containers = master.equals("yarn") || master.startsWith("k8s://");
    int cores = conf.getInt("spark.executor.cores", containers ? 1 : 0);
    int total = conf.getInt("spark.cores.max", 0);
    int count = containers ? conf.getInt("spark.executor.instances", 2) : 0;
    Matcher local = LOCAL_CLUSTER.matcher(master);
    if (local.matches()) {
      int hostCores = Integer.parseInt(local.group(2));
      cores = cores > 0 ? cores : hostCores;
      count = Integer.parseInt(local.group(1)) * (hostCores / cores);
    }
    if (!containers && cores > 0 && total > 0) {
      count = count > 0 ? Math.min(count, total / cores) : total / cores;
    }
    Optional<SparkInternals.Executor> each =
        cores > 0
            ? Optional.of(
                new SparkInternals.Executor(
                    cores, conf.getInt("spark.executor.resource.gpu.amount", 0), 0))
            : Optional.empty();
    if (!isElastic(conf)) {
      return new Capacity(known(count), known(count), each);
    }
    int most = conf.getInt("spark.dynamicAllocation.maxExecutors", 0);
    int first =
        Stream.of(
                "dynamicAllocation.minExecutors",
                "dynamicAllocation.initialExecutors",
                "executor.instances")
            .mapToInt(key -> conf.getInt("spark." + key, 0))
            .max()
            .orElseThrow();
    boolean bounded = !containers && count > 0 && (most == 0 || count < most);
    return new Capacity(known(bounded ? count : most), OptionalInt.of(first), each);
  }

  public static boolean isElastic(SparkConf conf) {
    return conf.getBoolean("spark.dynamicAllocation.enabled", false);
  }

  private static OptionalInt known(int count) {
    return count > 0 ? OptionalInt.of(count) : OptionalInt.empty();
  }
}
