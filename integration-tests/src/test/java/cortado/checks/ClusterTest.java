package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.within;

import cortado.checks.support.Background;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.TrainingSummary;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Two executors in JVMs of their own, which get Cortado as an application's jars. */
@Tag("cluster")
class ClusterTest {
  private static final String NET =
      """
      layer { name: "in" type: "Input" top: ["x", "label"] input_param { shape { dim: [1, 1, 4, 4] } shape { dim: 1 } } }
      layer { name: "conv" type: "Convolution" bottom: "x" top: "conv"
        convolution_param { num_output: 5 kernel_size: 2 weight_filler { type: "xavier" } } }
      layer { name: "act" type: "TanH" bottom: "conv" top: "conv" }
      layer { name: "scores" type: "InnerProduct" bottom: "conv" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
      layer { name: "valid" type: "SoftmaxWithLoss" bottom: ["scores", "label"] loss_param { ignore_label: 2 } }
      layer { name: "rows" type: "HingeLoss" bottom: ["scores", "label"] top: "rows" loss_weight: 0.2 hinge_loss_param { norm: L2 } }
      """;

  private static final String CPU_THREAD = "cortado-cpu";

  private static SparkSession spark;
  private static Dataset<Row> data;

  @BeforeAll
  static void start() {
    spark = Clusters.start(2, 1, Map.of());
    data = Clusters.images(spark, 61);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @ParameterizedTest
  @ValueSource(strings = {"sgd", "adam"})
  void twoWorkersGiveTheWeightsOfOne(String solver) {
    NeuralNetClassifier classifier = classifier().setSolver(solver);
    NeuralNetClassificationModel two = classifier.setNumWorkers(2).fit(data);
    NeuralNetClassificationModel one = classifier.setNumWorkers(1).fit(data);
    assertThat(two.summary().numWorkers()).isEqualTo(2);
    assertThat(one.summary().lossHistory()[9]).isLessThan(one.summary().lossHistory()[0] / 2);
    assertThat(two.summary().lossHistory())
        .containsExactly(one.summary().lossHistory(), within(1e-5));
    assertThat(two.summary().accuracyHistory()).isEqualTo(one.summary().accuracyHistory());
    assertSameWeights(two, one);
    assertThat(two.transform(data).filter("prediction = label").count())
        .isEqualTo(one.transform(data).filter("prediction = label").count())
        .isGreaterThan(35);
  }

  @Test
  void emptyPartitionsAndAnEmptyShardChangeNothing() {
    Dataset<Row> sparse = data.filter("id >= 50").union(data.filter("id < 0"));
    assertSameWeights(
        classifier().setNumWorkers(2).fit(sparse),
        classifier().setNumWorkers(1).fit(sparse.coalesce(1)));
    Dataset<Row> single = data.filter("id = 1");
    assertSameWeights(
        classifier().setNumWorkers(2).fit(single), classifier().setNumWorkers(1).fit(single));
  }

  @Test
  void mistakesOnExecutorsReachTheDriverPlainly() {
    assertThatThrownBy(
            () -> classifier().setNumWorkers(2).fit(data.selectExpr("features", "id as label")))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("column \"label\" has the label");
    assertThatThrownBy(() -> classifier().setNumWorkers(2).setLearningRate(1e30).fit(data))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("the loss of layer");
    assertThat(classifier().fit(data).summary().numWorkers())
        .as("one worker for each executor")
        .isEqualTo(2);
  }

  @Test
  @Tag("slow")
  void unevenDataIsAllUsedInBothAggregations() {
    Dataset<Row> some = data.filter("id < 33");
    for (String aggregation : List.of("sync", "rounds")) {
      NeuralNetClassifier two =
          classifier().setNumWorkers(2).setAggregation(aggregation).setEpochs(2);
      assertUsesAll(two, data.filter("id < 3").repartition(8), 3);
      assertUsesAll(two.setBatchSize(8), some, 33);
      assertUsesAll(two.setBatchSize(100), some, 33);
      assertUsesAll(two, data.coalesce(1), 61);
      assertUsesAll(two, data.union(some), 94);
    }
    assertUsesAll(classifier().setNumWorkers(2).setEpochs(2), data.repartition(400), 61);
  }

  /** Each worker has one of the two rows, and the first loss ignores the label 2. */
  @Test
  @Tag("slow")
  void aWorkerWhoseLabelsAreAllIgnoredChangesNothing() {
    Dataset<Row> pair = data.filter("id in (1, 2)");
    assertSameWeights(
        classifier().setNumWorkers(2).fit(pair), classifier().setNumWorkers(1).fit(pair));
  }

  @Test
  @Tag("slow")
  void twoFitsThatEachNeedEverySlotTakeTurns() {
    Supplier<NeuralNetClassificationModel> fit =
        () -> classifier().setNumWorkers(2).setEpochs(300).fit(data);
    CompletableFuture<NeuralNetClassificationModel> other = Background.start(fit);
    assertSameWeights(fit.get(), other.orTimeout(2, TimeUnit.MINUTES).join());
    assertThat(other.join().summary().notes()).isEmpty();
  }

  @Test
  @Timeout(20)
  void moreWorkersThanTheClusterHoldsAreRefused() {
    assertThatThrownBy(() -> classifier().setNumWorkers(3).fit(data))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageStartingWith("numWorkers is 3, but Spark has room for 2 tasks at once");
  }

  /** One slot is busy, so the fit waits with its port open, and strangers call meanwhile. */
  @Test
  @Tag("slow")
  void aFitWaitsForABusySlotAndDropsStrangers(@TempDir Path folder) throws Exception {
    try (var busy = new BusySlot(spark, folder)) {
      Set<Integer> ports = Census.listeningPorts();
      CompletableFuture<NeuralNetClassificationModel> fit =
          Background.start(() -> classifier().setNumWorkers(2).fit(data));
      Background.await(() -> !ports.containsAll(Census.listeningPorts()));
      int port = Census.listeningPorts().stream().filter(p -> !ports.contains(p)).findAny().get();
      try (var silent = new Socket(InetAddress.getLoopbackAddress(), port);
          var garbage = new Socket(InetAddress.getLoopbackAddress(), port);
          var wrongSecret = new Socket(InetAddress.getLoopbackAddress(), port)) {
        garbage
            .getOutputStream()
            .write("GET / HTTP/1.1\r\n".repeat(9).getBytes(StandardCharsets.UTF_8));
        wrongSecret.getOutputStream().write(new byte[36]);
        assertDropped(garbage);
        assertDropped(wrongSecret);
        assertThatThrownBy(() -> fit.get(8, TimeUnit.SECONDS)).isInstanceOf(TimeoutException.class);
        busy.release();
        assertThat(fit.get().summary().rowsSeen()).isEqualTo(610);
        assertThat(fit.get().summary().notes()).isEmpty();
        assertDropped(silent);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "sync, 2, group",
    "sync, 1, group",
    "sync, 2, interrupt",
    "rounds, 2, interrupt",
    "rounds, 2, future"
  })
  @Tag("slow")
  void cancellingFreesTheSlots(String aggregation, int workers, String how) {
    assertThat(cancel(aggregation, workers, how)).isLessThan(Duration.ofSeconds(2));
  }

  @Test
  @Tag("slow")
  void nothingIsLeftBehind() {
    // Spark opens its own threads and connections on first use.
    NeuralNetClassificationModel model =
        classifier().setAggregation("rounds").setEpochs(2).fit(data);
    assertThat(model.transform(data).collectAsList()).hasSize(61);
    Map<String, Census> before = Census.of(spark);
    assertThat(before).hasSize(3);
    for (int fit = 0; fit < 20; fit++) {
      classifier()
          .setEpochs(2)
          .setNumWorkers(1 + fit % 2)
          .setAggregation(fit % 4 < 2 ? "sync" : "rounds")
          .fit(data);
    }
    cancel("sync", 2, "group");
    for (int run = 0; run < 50; run++) {
      assertThat(model.transform(data).limit(1).collectAsList()).hasSize(1);
    }
    Background.eventually(() -> assertNoMoreThan(before));
  }

  private static void assertNoMoreThan(Map<String, Census> before) {
    Map<String, Census> after = Census.of(spark);
    assertThat(after).containsOnlyKeys(before.keySet());
    after.forEach(
        (jvm, census) -> {
          // Spark's cached pools come and go by a thread or two; a leak would add one for each fit.
          assertThat(census.threads()).as(jvm).isLessThan(before.get(jvm).threads() + 5);
          // OpenMP's threads may be an earlier test class's, and end with the thread that computed.
          assertThat(census.leftovers())
              .as(jvm)
              .allMatch(CPU_THREAD::equals)
              .hasSizeLessThanOrEqualTo(
                  Collections.frequency(before.get(jvm).leftovers(), CPU_THREAD));
          assertThat(census.bytes()).as(jvm).isZero();
          assertThat(census.sockets()).as(jvm).isLessThanOrEqualTo(before.get(jvm).sockets());
          assertThat(census.shuffleFiles()).isLessThanOrEqualTo(before.get(jvm).shuffleFiles());
        });
    assertThat(spark.sparkContext().getPersistentRDDs().size()).isZero();
  }

  @Test
  @Tag("slow")
  void executorsKeepTheirShardsBetweenRounds() throws TimeoutException {
    assertThat(recordsFetchedInRounds(10)).isPositive().isEqualTo(recordsFetchedInRounds(1));
  }

  private static long recordsFetchedInRounds(int rounds) throws TimeoutException {
    var fetched = new AtomicLong();
    var counter =
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            fetched.addAndGet(end.taskMetrics().shuffleReadMetrics().recordsRead());
          }
        };
    spark.sparkContext().listenerBus().waitUntilEmpty();
    spark.sparkContext().addSparkListener(counter);
    assertThat(
            classifier()
                .setAggregation("rounds")
                .setLocalSteps(1)
                .setEpochs(rounds)
                .fit(data)
                .summary()
                .steps())
        .isEqualTo(rounds);
    spark.sparkContext().listenerBus().waitUntilEmpty();
    spark.sparkContext().removeSparkListener(counter);
    return fetched.get();
  }

  @Test
  void theSummaryAndSparksJobsSayWhatHappened() throws TimeoutException {
    spark.sparkContext().setJobGroup("described", "the caller's own", false);
    TrainingSummary summary = classifier().fit(data).summary();
    assertThat(spark.sparkContext().getLocalProperty("spark.job.description"))
        .isEqualTo("the caller's own");
    spark.sparkContext().clearJobGroup();
    spark.sparkContext().listenerBus().waitUntilEmpty();
    assertThat(summary.workers())
        .hasSize(2)
        .doesNotHaveDuplicates()
        .allMatch(w -> w.contains("1 thread, cpu"));
    assertThat(List.of(summary.feedSeconds(), summary.computeSeconds(), summary.exchangeSeconds()))
        .allMatch(seconds -> seconds > 0);
    assertThat(
            IntStream.of(spark.sparkContext().statusTracker().getJobIdsForGroup("described"))
                .mapToObj(id -> spark.sparkContext().statusStore().job(id).description().get()))
        .containsExactlyInAnyOrder(
            "Cortado: check, mix and count the training rows",
            "Cortado: train steps 1 to 10 in sync, numWorkers 2");
  }

  /** Cancels an endless fit, and returns the time until Spark has no task running. */
  private static Duration cancel(String aggregation, int workers, String how) {
    var training = new CompletableFuture<Thread>();
    CompletableFuture<?> fit =
        Background.start(
            () -> {
              spark.sparkContext().setJobGroup(how, "", false);
              return classifier()
                  .setAggregation(aggregation)
                  .setNumWorkers(workers)
                  .setEpochs(100_000_000)
                  .setProgressListener(progress -> training.complete(Thread.currentThread()))
                  .fit(data);
            });
    Thread caller = training.orTimeout(2, TimeUnit.MINUTES).join();
    long start = System.nanoTime();
    switch (how) {
      case "group" -> spark.sparkContext().cancelJobGroup(how);
      case "future" -> spark.sparkContext().cancelJobGroupAndFutureJobs(how);
      default -> caller.interrupt();
    }
    assertThat(catchThrowable(fit::get))
        .satisfiesAnyOf(
            e -> assertThat(e).isInstanceOf(CancellationException.class),
            e -> assertThat(e).hasCauseInstanceOf(CancellationException.class));
    var scheduler = (TaskSchedulerImpl) spark.sparkContext().taskScheduler();
    Background.await(
        () -> !scheduler.runningTasksByExecutors().values().exists(n -> (Integer) n > 0));
    Duration taken = Duration.ofNanos(System.nanoTime() - start);
    System.out.printf("Cancelled %s on %d by %s in %s%n", aggregation, workers, how, taken);
    return taken;
  }

  private static void assertDropped(Socket stranger) throws IOException {
    stranger.setSoTimeout(20_000);
    assertThatThrownBy(() -> new DataInputStream(stranger.getInputStream()).readByte())
        .isInstanceOfAny(EOFException.class, SocketException.class);
  }

  /**
   * A vanishing rate leaves the weights as they are, so the loss that the workers report has to be
   * the mean over all rows of the loss that scoring gives.
   */
  private static void assertUsesAll(NeuralNetClassifier classifier, Dataset<Row> rows, int count) {
    NeuralNetClassificationModel model =
        classifier
            .setNet(NET.replaceAll("(?m)^.*\"valid\".*$", ""))
            .setLearningRate(1e-30)
            .fit(rows);
    double sum = 0;
    for (Row row : model.transform(rows).select("rawPrediction", "label").collectAsList()) {
      double[] scores = row.<Vector>getAs(0).toArray();
      for (int i = 0; i < scores.length; i++) {
        sum += Math.pow(Math.max(0, 1 + (i == row.getLong(1) ? -scores[i] : scores[i])), 2);
      }
    }
    assertThat(model.summary().rowsSeen()).isEqualTo(2L * count);
    assertThat(model.summary().lossHistory())
        .containsExactly(new double[] {0.2 * sum / count, 0.2 * sum / count}, within(1e-5));
  }

  private static NeuralNetClassifier classifier() {
    return new NeuralNetClassifier()
        .setNet(NET)
        .setSolver("sgd")
        .setLearningRate(0.05)
        .setBatchSize(1000)
        .setEpochs(10);
  }

  private static void assertSameWeights(
      NeuralNetClassificationModel got, NeuralNetClassificationModel want) {
    assertThat(got.weights()).hasSize(4);
    want.weights()
        .forEach(
            (name, values) ->
                assertThat(got.weights().get(name))
                    .as(name)
                    .containsExactly(values, within(1e-5f)));
  }
}
