package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Background;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import org.apache.commons.lang3.ThreadUtils;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.master.Master;
import org.apache.spark.deploy.worker.Worker;
import org.apache.spark.rpc.RpcEnv;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Option;

/**
 * Spark copies a slow task only to another host, so this cluster has its own master, and a worker
 * under each of two names of the loopback address.
 */
@Tag("cluster")
@Tag("slow")
class SpeculationTest {
  private static final Duration THRESHOLD = Duration.ofMillis(300);
  private static final List<RpcEnv> DAEMONS = new ArrayList<>();

  private static String master;

  @BeforeAll
  static void start(@TempDir Path folder) {
    SparkConf conf = new SparkConf().set("spark.master.rest.enabled", "false");
    DAEMONS.add(Master.startRpcEnvAndEndpoint("127.0.0.1", 0, 0, conf)._1());
    master = DAEMONS.get(0).address().toSparkURL();
    for (String host : List.of("127.0.0.1", "localhost")) {
      DAEMONS.add(
          0,
          Worker.startRpcEnvAndEndpoint(
              host,
              /* port= */ 0,
              /* webUiPort= */ 0,
              /* cores= */ 1,
              LocalCluster.HEAP_MIB,
              new String[] {master},
              folder.resolve(host).toString(),
              Option.apply(DAEMONS.size()),
              conf,
              Option.empty()));
    }
  }

  @AfterAll
  static void stop() {
    for (RpcEnv daemon : DAEMONS) {
      daemon.shutdown();
      daemon.awaitTermination();
    }
    Background.await(() -> LocalCluster.executors().isEmpty());
  }

  /** Dynamic allocation allows no barrier stage, so there the worker does get a copy. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aLoneWorkerThatSeemsSlowIsNotRestarted(boolean elastic, @TempDir Path folder)
      throws IOException {
    try (SparkSession spark = session(elastic)) {
      NetBuilder net = new NetBuilder();
      net.input("x", 16).dense(3);
      NeuralNetClassifier classifier =
          new NeuralNetClassifier()
              .setNet(net)
              .setNumWorkers(1)
              .setBatchSize(10)
              .setEpochs(3)
              .setSnapshotSeconds(0)
              .setMaxRestarts(0);
      var scheduler = (TaskSchedulerImpl) spark.sparkContext().taskScheduler();
      var tasksMeanwhile = new AtomicInteger();
      LongConsumer delay =
          batches -> {
            if (batches == 5) {
              Background.await(() -> running(scheduler) == (elastic ? 2 : 1));
              ThreadUtils.sleepQuietly(THRESHOLD.multipliedBy(10));
              tasksMeanwhile.set(running(scheduler));
            }
          };
      NeuralNetClassificationModel model =
          classifier
              .setCheckpointDir(HeldCheckpoints.in(spark, folder, delay))
              .fit(Clusters.images(spark, 50));
      assertThat(model.summary().notes()).isEmpty();
      assertThat(model.summary().rowsSeen()).isEqualTo(150);
      assertThat(tasksMeanwhile).hasValue(elastic ? 2 : 1);
      Background.await(() -> running(scheduler) == 0);
    }
  }

  private static int running(TaskSchedulerImpl scheduler) {
    return scheduler.runningTasksByExecutors().values().count(tasks -> (Integer) tasks > 0);
  }

  private static SparkSession session(boolean elastic) {
    return Clusters.start(
        2,
        1,
        Map.of(
            "spark.master",
            master,
            "spark.app.name",
            "speculation",
            "spark.cores.max",
            2,
            "spark.executor.cores",
            1,
            "spark.locality.wait",
            0,
            "spark.speculation",
            true,
            "spark.speculation.task.duration.threshold",
            THRESHOLD.toMillis() + "ms",
            "spark.dynamicAllocation.enabled",
            elastic,
            "spark.dynamicAllocation.minExecutors",
            2));
  }
}
