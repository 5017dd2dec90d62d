package cortado.checks;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import cortado.checks.support.Background;
import cortado.checks.support.Child;
import cortado.kernels.TestDevices;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.NeuralNetEmbedder;
import cortado.ml.NeuralNetEmbeddingModel;
import cortado.ml.internal.catalyst.SparkInternals;
import cortado.runtime.format.huggingface.TinyModels;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/**
 * Executors and drivers that die or freeze. The cluster also has Spark's encryption on and uses
 * Kryo, as many real ones do. Its driver hardly ever polls for metrics.
 */
@Tag("cluster")
@Tag("slow")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class RecoveryTest {
  private static final int ROWS = 4001;
  private static final int EPOCH_STEPS = 251;
  private static final int DRIVER_STEPS = 30;
  private static final Duration EXIT_WAIT = Duration.ofMinutes(1);

  private static SparkSession spark;
  private static NeuralNetClassificationModel undisturbed;

  @BeforeAll
  static void start() {
    spark =
        Clusters.start(
            2,
            1,
            Map.of(
                "spark.executor.heartbeatInterval", "1s",
                "spark.driver.metrics.pollingInterval", "1h",
                "spark.serializer", "org.apache.spark.serializer.KryoSerializer",
                "spark.authenticate", true,
                "spark.authenticate.secret", "only for this test",
                "spark.network.crypto.enabled", true));
    undisturbed = classifier().fit(Clusters.images(spark, ROWS));
    assertThat(undisturbed.summary().numWorkers()).as("both executors were awaited").isEqualTo(2);
    assertThat(undisturbed.summary().notes()).isEmpty();
    assertThat(undisturbed.summary().rowsSeen()).isEqualTo(3L * ROWS);
  }

  /** A test may end before the executor that it killed has been replaced. */
  @BeforeEach
  void awaitBothExecutors() {
    Background.await(
        () ->
            LocalCluster.executors().size() == 2
                && SparkInternals.executors(spark.sparkContext()).size() == 2);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  /**
   * The kill falls into the second epoch. The fit begins with that one, so as to be held at its
   * end.
   */
  @Test
  void aKilledExecutorChangesNothing(@TempDir Path folder) {
    NeuralNetClassifier oneEpoch =
        classifier()
            .setCheckpointDir(
                HeldCheckpoints.in(
                    spark,
                    folder,
                    batches -> {
                      if (batches == EPOCH_STEPS) {
                        throw new ArithmeticException("enough");
                      }
                    }));
    assertThatThrownBy(() -> oneEpoch.fit(Clusters.images(spark, ROWS))).hasMessage("enough");
    List<Long> steps = new ArrayList<>();
    List<Long> times = new ArrayList<>();
    NeuralNetClassificationModel model =
        killingAt(
                340,
                folder,
                step -> {
                  steps.add(step);
                  times.add(System.nanoTime());
                })
            .fit(Clusters.images(spark, ROWS));

    List<String> notes = model.summary().notes();
    assertThat(notes.get(0)).startsWith("Resumed from");
    assertThat(notes.stream().skip(1)).isNotEmpty().allMatch(note -> note.startsWith("Restarted"));
    assertUndisturbed(model, undisturbed);
    assertThat(steps).hasSize(2 * EPOCH_STEPS).isSorted().doesNotHaveDuplicates();
    Duration pause =
        Duration.ofNanos(
            IntStream.range(1, times.size())
                .mapToLong(i -> times.get(i) - times.get(i - 1))
                .max()
                .orElseThrow());
    System.out.println("New steps came " + pause + " after the kill; " + model.summary().notes());
  }

  @Test
  void aFrozenExecutorIsReplacedAndChangesNothing(@TempDir Path folder) throws Exception {
    var frozen = new CompletableFuture<ProcessHandle>();
    try {
      NeuralNetClassificationModel model =
          classifier()
              .setWorkerTimeoutSeconds(5)
              .setCheckpointDir(
                  HeldCheckpoints.in(
                      spark,
                      folder,
                      batches -> {
                        if (batches == EPOCH_STEPS) {
                          frozen.complete(LocalCluster.executors().get(1));
                          freeze(frozen.join());
                        }
                      }))
              .fit(Clusters.images(spark, ROWS));
      assertThat(model.summary().notes().get(0))
          .matches("Had executor \\d+ replaced: no heartbeat for 5 seconds");
      assertThat(model.summary().notes().get(1)).startsWith("Restarted from step " + EPOCH_STEPS);
      assertUndisturbed(model, undisturbed);
      // A frozen process ignores Spark's first signal, and gets the second after ten seconds.
      assertThat(frozen.get().onExit()).succeedsWithin(EXIT_WAIT);
    } finally {
      frozen.thenAccept(ProcessHandle::destroyForcibly).getNow(null);
    }
  }

  @Test
  void aSlowTaskIsNotTakenForFrozen() {
    Dataset<Row> slow =
        Clusters.images(spark, 9)
            .where("reflect('java.lang.Thread', 'sleep', if(id = 0, 8000L, 0L)) <> 'x'");
    assertThat(classifier().setWorkerTimeoutSeconds(5).fit(slow).summary().notes()).isEmpty();
  }

  @Test
  void roundsRebuildTheShardOfAKilledExecutor(@TempDir Path folder) {
    NeuralNetClassificationModel whole =
        classifier().setAggregation("rounds").setLocalSteps(100).fit(Clusters.images(spark, ROWS));
    NeuralNetClassificationModel model =
        killingAt(200, folder, step -> {})
            .setAggregation("rounds")
            .setLocalSteps(100)
            .fit(Clusters.images(spark, ROWS));
    assertUndisturbed(model, whole);
    assertThat(model.summary().rowsSeen()).isEqualTo(3L * ROWS);
  }

  /** Its stage has no barrier, so Spark itself tries the task again, which only stands by. */
  @Test
  void aKilledLoneWorkerChangesNothing(@TempDir Path folder) {
    NeuralNetClassifier lone = classifier().setNumWorkers(1).setSnapshotSeconds(0);
    NeuralNetClassificationModel whole = lone.fit(Clusters.images(spark, 50));
    var scheduler = (TaskSchedulerImpl) spark.sparkContext().taskScheduler();
    Supplier<List<ProcessHandle>> worker =
        () ->
            List.of(
                LocalCluster.executor(
                    scheduler
                        .runningTasksByExecutors()
                        .find(one -> (Integer) one._2() > 0)
                        .get()
                        ._1()));
    NeuralNetClassificationModel model =
        lone.setCheckpointDir(killingAfterStep5(folder, worker)).fit(Clusters.images(spark, 50));
    assertThat(model.summary().notes())
        .isNotEmpty()
        .allMatch(note -> note.startsWith("Restarted from step 5,"));
    assertUndisturbed(model, whole);
  }

  /** It has dropout, and embeddings that the workers share. */
  @Test
  void aBaseModelsFitOutlivesAnExecutor(@TempDir Path folder) {
    Dataset<Row> pairs =
        spark
            .range(0, 48, 1, 2)
            .selectExpr(
                "repeat('red cat ', int(1 + id % 7)) as text",
                "repeat('blue dog ', int(1 + id % 5)) as other");
    NeuralNetEmbedder tuning =
        new NeuralNetEmbedder()
            .setBaseModel(TinyModels.writeSentenceModel(folder.resolve("base"), "bert"))
            .setTextPairCol("other")
            .setDevice("cpu")
            .setNumWorkers(2)
            .setBatchSize(8)
            .setEpochs(2)
            .setSnapshotSeconds(0);
    NeuralNetEmbeddingModel whole = tuning.fit(pairs);
    List<ProcessHandle> victim = LocalCluster.executors().subList(0, 1);
    NeuralNetEmbeddingModel model =
        tuning.setCheckpointDir(killingAfterStep5(folder.resolve("held"), () -> victim)).fit(pairs);
    assertThat(model.summary().notes()).anyMatch(note -> note.startsWith("Restarted from step 5,"));
    assertThat(model.weights()).usingRecursiveComparison().isEqualTo(whole.weights());
    assertThat(model.summary().lossHistory()).isEqualTo(whole.summary().lossHistory());
  }

  /** The rows are as many as before, so only their checksum can tell. */
  @Test
  void rowsThatDifferWhenTheyAreComputedAgainAreRefused(@TempDir Path folder) {
    Dataset<Row> changing =
        Clusters.images(spark, 50)
            .selectExpr(
                "label",
                "array_repeat(sin(double(reflect('java.lang.System', 'nanoTime'))), 16) as"
                    + " features");

    NeuralNetClassifier classifier =
        classifier()
            .setSnapshotSeconds(0)
            .setCheckpointDir(killingAfterStep5(folder, LocalCluster::executors));
    assertThatThrownBy(() -> classifier.fit(changing))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageEndingWith("The input changed between two readings; cache or checkpoint it");
  }

  /** It comes last, because the executor that it removes is not replaced. */
  @Test
  @Order(Integer.MAX_VALUE)
  void aStageThatWaitsForABusySlotIsGivenUpOnceItsRoomIsGone(@TempDir Path folder)
      throws IOException {
    SparkContext context = spark.sparkContext();
    context.conf().set("spark.scheduler.maxRegisteredResourcesWaitingTime", "1s");
    try (var busy = new BusySlot(spark, folder)) {
      Set<Integer> ports = Census.listeningPorts();
      CompletableFuture<?> fit =
          Background.start(() -> classifier().setMaxRestarts(0).fit(Clusters.images(spark, 50)));
      // The aggregator listens once the fit has found room for its workers.
      Background.await(() -> fit.isDone() || !ports.containsAll(Census.listeningPorts()));
      String idle = context.getExecutorIds().find(id -> !id.equals(busy.executor())).get();
      assertThat(context.killExecutor(idle)).isTrue();
      assertThatThrownBy(fit::get)
          .cause()
          .isInstanceOf(IllegalStateException.class)
          .hasMessageEndingWith("(maxRestarts): the executors no longer have room for all workers");
    }
  }

  @Test
  void restartsAreBounded() {
    NeuralNetClassifier classifier =
        classifier()
            .setEpochs(1_000_000)
            .setMaxRestarts(0)
            .setProgressListener(
                progress -> {
                  if (progress.step() == 1) {
                    LocalCluster.executors().get(0).destroyForcibly();
                  }
                });
    assertThatThrownBy(() -> classifier.fit(Clusters.images(spark, ROWS)))
        .isInstanceOf(IllegalStateException.class)
        .hasMessageMatching(
            "the fit gave up after 0 restarts from step \\d+ \\(maxRestarts\\): .*");
  }

  /** The first driver is another process, with executors of its own. */
  @Test
  void aNewDriverResumesAndChangesNothing(@TempDir Path folder) throws Exception {
    Child killed =
        Child.run(
            Map.of(),
            Child.JAVA,
            "@.mvn/spark.options",
            TestDevices.QUICK_JVM,
            "-Dcortado.root=" + TestDevices.ROOT,
            "-cp",
            System.getProperty("java.class.path"),
            RecoveryTest.class.getName(),
            folder);
    assertThat(killed.status()).as(killed.err()).isEqualTo(128 + 9);
    var first = new CompletableFuture<Long>();
    NeuralNetClassificationModel model =
        classifier()
            .setCheckpointDir(folder.toString())
            .setProgressListener(progress -> first.complete(progress.step()))
            .fit(Clusters.images(spark, ROWS));
    assertThat(model.summary().notes()).singleElement().asString().startsWith("Resumed from");
    assertThat(first.getNow(0L)).isEqualTo(DRIVER_STEPS + 1);
    assertUndisturbed(model, undisturbed);
  }

  /** The driver that is killed. */
  public static void main(String[] arguments) {
    SparkSession own = Clusters.start(2, 1, Map.of());
    LongConsumer death =
        batches -> {
          if (batches == DRIVER_STEPS) {
            List<ProcessHandle> all = new ArrayList<>(LocalCluster.executors());
            all.add(0, ProcessHandle.current());
            signal("KILL", all);
          }
        };
    classifier()
        .setSnapshotSeconds(0)
        .setCheckpointDir(HeldCheckpoints.in(own, Path.of(arguments[0]), death))
        .fit(Clusters.images(own, ROWS));
  }

  /**
   * Kills an executor on hearing of a step. The fit does not pass its next checkpoint before that
   * one has died.
   */
  private static NeuralNetClassifier killingAt(long step, Path folder, LongConsumer listener) {
    ProcessHandle victim = LocalCluster.executors().get(0);
    return classifier()
        .setCheckpointDir(
            HeldCheckpoints.in(
                spark,
                folder,
                batches -> Background.await(() -> batches < step || !victim.isAlive())))
        .setProgressListener(
            progress -> {
              listener.accept(progress.step());
              if (progress.step() == step) {
                victim.destroyForcibly();
              }
            });
  }

  /** Returns a {@code checkpointDir} that holds the fit until the executors have died. */
  private static String killingAfterStep5(Path folder, Supplier<List<ProcessHandle>> executors) {
    return HeldCheckpoints.in(
        spark,
        folder,
        batches -> {
          if (batches == 5) {
            List<ProcessHandle> victims = executors.get();
            victims.forEach(ProcessHandle::destroyForcibly);
            Background.await(() -> victims.stream().noneMatch(ProcessHandle::isAlive));
          }
        });
  }

  /**
   * On any machine, an attempt's first snapshot comes at the end of the epoch in which it begins.
   */
  private static NeuralNetClassifier classifier() {
    NetBuilder net = new NetBuilder();
    net.input("x", 1, 4, 4)
        .convolution(NetBuilder.Kernel.of(2), 6)
        .batchNorm()
        .relu()
        .dropout(0.3)
        .dense(3);
    return new NeuralNetClassifier()
        .setNet(net)
        .setDevice("cpu")
        .setBatchSize(16)
        .setEpochs(3)
        .setLrPolicy("cosine")
        .setSnapshotSeconds(3600);
  }

  private static void freeze(ProcessHandle executor) {
    signal("STOP", List.of(executor));
  }

  private static void signal(String name, List<ProcessHandle> processes) {
    String ids = processes.stream().map(one -> String.valueOf(one.pid())).collect(joining(" "));
    assertThat(
            catchThrowable(
                () -> Child.run(Map.of(), "sh", "-c", "kill -s " + name + " " + ids).success()))
        .isNull();
  }

  private static void assertUndisturbed(
      NeuralNetClassificationModel got, NeuralNetClassificationModel want) {
    assertThat(got.weights())
        .hasSizeGreaterThan(6)
        .usingRecursiveComparison()
        .isEqualTo(want.weights());
    assertThat(got.summary().lossHistory()).isEqualTo(want.summary().lossHistory());
    assertThat(got.summary().accuracyHistory()).isEqualTo(want.summary().accuracyHistory());
    assertThat(got.summary().rowsSeen()).isEqualTo(want.summary().rowsSeen());
  }
}
