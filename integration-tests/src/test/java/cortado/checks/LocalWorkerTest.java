package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.checks.support.Background;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassifier;
import cortado.runtime.exec.ExecutorRuntime;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A lone worker in the driver's own JVM, where a test can see and stop it. */
@Tag("cluster")
@Tag("slow")
class LocalWorkerTest {
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.ui.enabled", false)
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.executor.heartbeatInterval", "500ms")
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  /** The net grows until its one step has taken several timeouts, on any machine. */
  @ParameterizedTest
  @ValueSource(strings = {"sync", "rounds"})
  void aSlowStepIsNoFault(String aggregation) {
    double seconds = 0;
    for (int rows = 16; seconds < 3; rows *= 2) {
      var net = new NetBuilder();
      net.input("x", 16).dense(2000).relu().dense(2000).relu().dense(3);
      var summary =
          new NeuralNetClassifier()
              .setNet(net)
              .setDevice("portable")
              .setAggregation(aggregation)
              .setBatchSize(rows)
              .setEpochs(1)
              .setWorkerTimeoutSeconds(1)
              .fit(Clusters.images(spark, rows))
              .summary();
      assertThat(summary.notes()).isEmpty();
      seconds = summary.computeSeconds();
    }
  }

  @Test
  @SuppressWarnings("removal") // Nothing else stops one thread from outside.
  @EnabledForJreRange(max = JRE.JAVA_19, disabledReason = "it needs Thread.suspend")
  void aHungTaskEndsTheFit(@TempDir Path folder) {
    var hung = new CompletableFuture<Thread>();
    NeuralNetClassifier classifier =
        classifier()
            .setWorkerTimeoutSeconds(1)
            .setCheckpointDir(
                HeldCheckpoints.in(
                    spark,
                    folder,
                    batches -> {
                      if (batches > 0 && hung.complete(workersThread())) {
                        hung.join().suspend();
                      }
                    }));
    try {
      assertThatThrownBy(() -> classifier.fit(Clusters.images(spark, 40)))
          .isInstanceOf(IllegalStateException.class)
          .hasMessageEndingWith("a worker's task hangs; local mode has no executor to replace");
    } finally {
      hung.thenAccept(Thread::resume).getNow(null);
    }
    Background.eventually(() -> assertThat(bytesInUse()).isZero());
  }

  @Test
  void aTrainerStaysFromTheFirstRoundToTheLast(@TempDir Path folder) {
    List<Boolean> inUse = new ArrayList<>();
    classifier()
        .setAggregation("rounds")
        .setSnapshotSeconds(0)
        .setCheckpointDir(HeldCheckpoints.in(spark, folder, batches -> inUse.add(bytesInUse() > 0)))
        .fit(Clusters.images(spark, 40));
    assertThat(inUse)
        .as("at the start and after each round")
        .containsExactly(false, true, true, false);
  }

  private static NeuralNetClassifier classifier() {
    var net = new NetBuilder();
    net.input("x", 16).dense(3);
    return new NeuralNetClassifier().setNet(net).setDevice("cpu").setBatchSize(8).setEpochs(3);
  }

  private static long bytesInUse() {
    ExecutorRuntime.shared().freeModelsIdleFor(Duration.ZERO);
    return ExecutorRuntime.shared().bytesInUse();
  }

  private static Thread workersThread() {
    return Thread.getAllStackTraces().entrySet().stream()
        .filter(
            stack ->
                Arrays.stream(stack.getValue())
                    .anyMatch(frame -> frame.getClassName().endsWith(".SyncWork")))
        .findFirst()
        .orElseThrow()
        .getKey();
  }
}
