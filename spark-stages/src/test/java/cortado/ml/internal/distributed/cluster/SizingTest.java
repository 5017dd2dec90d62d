package cortado.ml.internal.distributed.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.internal.catalyst.SparkInternals.Executor;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** How many executors the settings promise, and what each worker takes of them. */
class SizingTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          yarn                    |                                                          | 2  | 2
          k8s://https://x         | executor.instances=7                                     | 7  | 7
          spark://x:7077          |                                                          | -1 | -1
          spark://x:7077          | cores.max=20 executor.cores=8                            | 2  | 2
          local-cluster[3,4,1024] |                                                          | 3  | 3
          local-cluster[3,4,4096] | executor.cores=2                                         | 6  | 6
          yarn                    | dynamicAllocation.enabled=true                           | -1 | 0
          yarn | dynamicAllocation.enabled=true dynamicAllocation.maxExecutors=9 dynamicAllocation.minExecutors=3 | 9 | 3
          local-cluster[2,1,1024] | dynamicAllocation.enabled=true                           | 2  | 0
          """)
  void theSettingsSayHowManyExecutorsCome(String master, String settings, int most, int awaited) {
    var conf = new SparkConf(false).setMaster(master);
    for (String setting : settings == null ? new String[0] : settings.split(" ", -1)) {
      conf.set("spark." + setting.split("=", -1)[0], setting.split("=", -1)[1]);
    }
    assertThat(Capacity.of(conf).executors().orElse(-1)).isEqualTo(most);
    assertThat(Capacity.of(conf).awaited().orElse(-1)).isEqualTo(awaited);
  }

  /** There are two executors of 16 cores. */
  @ParameterizedTest
  @CsvSource({
    // GPUs in each, most tasks on a GPU, workers -> cores, workers on a GPU
    "0, 0, 1, 16, 0",
    "0, 0, 2, 16, 0",
    "0, 0, 3, 8, 0",
    "0, 0, 32, 1, 0",
    "0, 0, 33, 0, 0",
    "4, 4, 1, 4, 1",
    "4, 4, 8, 4, 1",
    "4, 4, 9, 3, 2",
    "4, 4, 32, 1, 4",
    "4, 1, 9, 0, 0"
  })
  void workersSpreadOutAndDivideTheCores(int gpus, int limit, int workers, int cpus, int perGpu) {
    List<Executor> executors = Collections.nCopies(2, new Executor(16, gpus, 0));
    assertThat(Cluster.Share.largest(executors, new Cluster.Share(1, limit), workers))
        .isEqualTo(cpus == 0 ? Optional.empty() : Optional.of(new Cluster.Share(cpus, perGpu)));
  }
}
