package cortado.ml.internal.distributed.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.ml.Fixtures;
import cortado.ml.NetBuilder;
import cortado.ml.NeuralNetClassificationModel;
import cortado.ml.NeuralNetClassifier;
import cortado.ml.internal.catalyst.StoredFloats;
import cortado.ml.internal.checkpoint.Times;
import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.worker.WorkerRdd;
import cortado.runtime.FloatSource;
import cortado.runtime.collective.Credentials;
import cortado.runtime.data.Batch;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class AggregatorTest {
  /**
   * The softmax loss divides by the labels that are not ignored, and the sigmoid loss by the rows.
   */
  private static final String NET =
      """
      layer { name: "in" type: "Input" top: ["x", "label", "tags"]
        input_param { shape { dim: [1, 6] } shape { dim: 1 } shape { dim: [1, 3] } } }
      layer { name: "scores" type: "InnerProduct" bottom: "x" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
      layer { name: "valid" type: "SoftmaxWithLoss" bottom: ["scores", "label"] loss_param { ignore_label: 2 } }
      layer { name: "rows" type: "SigmoidCrossEntropyLoss" bottom: ["scores", "tags"] top: "rows" loss_weight: 0.5 }
      """;

  private static final int STEPS = ThreadFit.STEPS;

  private final ThreadFit fit = new ThreadFit(NET, AggregatorTest::fill);
  private final int size = (int) fit.task.stateSize();

  @AfterEach
  void stop() {
    fit.close();
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void unevenShardsGiveOneWorkersWeights(String device) throws Exception {
    TestDevices.requireUsable(device);
    float[] alone = fit.run(device, 100);
    assertThat(alone).isNotEqualTo(fit.first(1).state().toArray());
    assertThat(fit.run(device, 0, 1, 99)).containsExactly(alone, within(1e-6f));
    assertThat(fit.run(device, 99, 1, 0)).containsExactly(alone, within(1e-6f));
    assertThat(fit.losses).hasSize(3 * STEPS);
    IntStream.range(STEPS, fit.losses.size())
        .forEach(
            i -> assertThat(fit.losses.get(i)).isCloseTo(fit.losses.get(i % STEPS), within(1e-6)));
  }

  @Test
  void encryptionChangesNothingAndBf16Little() throws Exception {
    float[] plain = fit.run("cpu", 30, 70);
    fit.encrypted = true;
    assertThat(fit.run("cpu", 30, 70)).isEqualTo(plain);
    fit.exchange = "peers";
    assertThat(fit.run("cpu", 30, 70)).isEqualTo(plain);
    fit.precision = "bf16";
    assertThat(fit.run("cpu", 30, 70)).isNotEqualTo(plain).containsExactly(plain, within(0.01f));
  }

  @Test
  void sixtyWorkersGiveOneWorkersWeights() throws Exception {
    int[] shards = new int[60];
    Arrays.fill(shards, 1);
    assertThat(fit.run("portable", shards)).containsExactly(fit.run("portable", 60), within(1e-5f));
  }

  @ParameterizedTest
  @CsvSource({
    "spark.authenticate, false",
    "spark.network.crypto.enabled, true",
    "spark.ssl.rpc.enabled, true",
    "spark.authenticate.enableSaslEncryption, true"
  })
  void theAcceptorBindsAndEncryptsAsSparkDoes(String setting, boolean encrypts) throws IOException {
    SparkConf conf =
        new SparkConf(false)
            .set("spark.driver.host", "the-name-for-executors")
            .set("spark.driver.bindAddress", "127.0.0.1")
            .set(setting, "true");
    try (WorkerAcceptor acceptor = WorkerAcceptor.open(conf, 2);
        var caller = new Socket(InetAddress.getLoopbackAddress(), acceptor.address().port())) {
      assertThat(caller.isConnected()).isTrue();
      assertThat(acceptor.address().host()).isEqualTo("the-name-for-executors");
      assertThat(acceptor.address().credentials().encrypts()).isEqualTo(encrypts);
    }
  }

  @Test
  void aWorkerThatVanishesOrBreaksTheProtocolIsAnError() throws Exception {
    Map<Consumer<Uplink>, String> faults =
        Map.of(
            uplink -> {},
            "closed the connection",
            uplink -> uplink.sumReport(new float[999]),
            "got REPORT of 4000 bytes",
            uplink -> uplink.snapshot(FloatSource.of(new float[size]), 7, Times.NONE),
            "worker 0 has done 7 batches; expected 0");
    for (var fault : faults.entrySet()) {
      try (WorkerAcceptor acceptor = fit.acceptor(1)) {
        var unused =
            fit.threads.submit(
                () -> {
                  try (var uplink = new Uplink(acceptor.address(), 0, fit.assignment(1))) {
                    uplink.start(ThreadFit.LOOPBACK);
                    uplink.firstState(size).toArray();
                    fault.getKey().accept(uplink);
                  }
                });
        assertThatThrownBy(() -> fit.serve(acceptor))
            .isInstanceOf(IOException.class)
            .hasMessageContaining(fault.getValue());
      }
    }
  }

  @Test
  void anAcceptorStopsWaitingForWorkersThatCannotCome() throws IOException {
    try (WorkerAcceptor acceptor = fit.acceptor(2);
        var worker = new Uplink(acceptor.address(), 0, fit.assignment(2))) {
      assertThat(worker.isShared()).isTrue();
      assertThatThrownBy(() -> acceptor.admit(() -> false))
          .isInstanceOf(SparkJob.Failure.class)
          .hasMessage("the executors no longer have room for all workers");
    }
  }

  /** The driver would otherwise go on waiting for a worker that has left. */
  @Test
  void aWorkerDroppedBeforeTheStartFailsItsJob() throws IOException {
    try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      server.setSoTimeout(120_000);
      var work =
          new SyncWork(
              fit.assignment(1),
              StoredFloats.of(Fixtures.SPARK.sparkContext(), FloatSource.EMPTY),
              null,
              new AggregatorAddress("127.0.0.1", server.getLocalPort(), Credentials.draw(false), 1),
              0);
      JavaRDD<ByteBuffer> shards =
          JavaSparkContext.fromSparkContext(Fixtures.SPARK.sparkContext())
              .parallelize(List.of(), 1);
      try (var job =
          new SparkJob<>(
              new WorkerRdd(shards, work, Map.of()),
              SyncWork.Outcome.class,
              SyncWork.Outcome::throwIfFailed)) {
        try (Socket worker = server.accept()) {
          worker.getInputStream().skipNBytes(1);
        }
        assertThatThrownBy(job::await)
            .isInstanceOf(SparkJob.Failure.class)
            .hasMessageMatching("worker 0 failed: .* cannot reach the driver's aggregator .*");
      }
    }
  }

  @Test
  void twoWorkersExchangeSeveralBucketsToTheWeightsOfOne() {
    var net = new NetBuilder();
    net.input("x", Fixtures.PIXELS).dense(740).dense(740).dense(3);
    NeuralNetClassifier estimator = Fixtures.classifier().setNet(net).setSolver("sgd").setEpochs(2);
    float[] one = Fixtures.flat(estimator.fit(Fixtures.frame(9)).weights());
    NeuralNetClassificationModel peers = estimator.setNumWorkers(2).fit(Fixtures.frame(9));
    NeuralNetClassificationModel driver =
        estimator.setGradientExchange("driver").fit(Fixtures.frame(9));
    assertThat(peers.summary().gradientExchange()).isEqualTo("peers");
    assertThat(driver.summary().gradientExchange()).isEqualTo("driver");
    float[] two = Fixtures.flat(peers.weights());
    assertThat(Arrays.mismatch(two, Fixtures.flat(driver.weights()))).isEqualTo(-1);
    assertThat(one.length).as("three buckets").isGreaterThan(2 << 18).isEqualTo(two.length);
    assertThat(
            IntStream.range(0, one.length)
                .mapToDouble(i -> Math.abs(one[i] - two[i]))
                .reduce(0, Math::max))
        .isLessThan(1e-6);
  }

  @Test
  void aWorkerThatHasDriftedAdoptsTheFirstWorkersState() throws Exception {
    try (WorkerAcceptor acceptor = fit.acceptor(3)) {
      List<Future<String>> workers = new ArrayList<>();
      for (int index : new int[] {0, 1, 2}) {
        workers.add(
            fit.threads.submit(
                () -> {
                  try (var uplink = new Uplink(acceptor.address(), index, fit.assignment(3))) {
                    uplink.start(ThreadFit.LOOPBACK);
                    float[] state = uplink.firstState(size).toArray();
                    for (int step = 0; step < STEPS; step++) {
                      uplink.sumReport(new float[fit.task.blueprint().report().size()]);
                    }
                    state[size - 1] = index == 1 ? Math.nextUp(5f) : 5;
                    var adopted = uplink.snapshot(FloatSource.of(state), STEPS, Times.NONE);
                    return adopted.isPresent()
                        + " "
                        + adopted.map(FloatSource::toArray).orElse(state)[size - 1];
                  }
                }));
      }
      assertThat(fit.serve(acceptor)).endsWith(5);
      assertThat(List.of(workers.get(0).get(), workers.get(1).get(), workers.get(2).get()))
          .containsExactly("false 5.0", "true 5.0", "false 5.0");
    }
  }

  private static void fill(Batch batch, int place, int row) {
    var random = new SplittableRandom(row);
    FloatBuffer x = batch.cell(0, place);
    while (x.hasRemaining()) {
      x.put((float) random.nextGaussian());
    }
    batch.cell(1, place).put((float) ((row + 2) % 3));
    batch.cell(2, place).put(new float[] {(float) random.nextInt(2), 1, 0.25f});
  }
}
