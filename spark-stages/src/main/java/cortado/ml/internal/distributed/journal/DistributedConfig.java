package cortado.ml.internal.distributed.journal;

import cortado.ml.internal.distributed.cluster.Capacity;
import cortado.runtime.collective.WireFormat;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.SparkConf;

/**
 * Where a fit runs, how its workers share their work, and how it survives faults. Each component is
 * the Param of the same name.
 */
public record DistributedConfig(
    int numWorkers,
    String device,
    String aggregation,
    int localSteps,
    String gradientExchange,
    String gradientPrecision,
    String checkpointDir,
    int snapshotSeconds,
    int maxRestarts,
    int workerTimeoutSeconds)
    implements Serializable {
  public static final String ROUNDS = "rounds";
  public static final String DRIVER = "driver";
  public static final String PEERS = "peers";
  public static final List<String> EXCHANGES = List.of("auto", DRIVER, PEERS);
  public static final List<String> AGGREGATIONS = List.of("sync", ROUNDS);
  public static final List<String> PRECISIONS = List.of("float32", "bf16");

  /** Goes by the settings alone, so it does not depend on which executors happen to be there. */
  public int expectedWorkers(SparkConf conf) {
    return numWorkers > 0 ? numWorkers : Capacity.of(conf).awaited().orElse(1);
  }

  public WireFormat gradientFormat() {
    return gradientPrecision.equals("bf16") ? WireFormat.BF16 : WireFormat.FLOAT32;
  }
}
