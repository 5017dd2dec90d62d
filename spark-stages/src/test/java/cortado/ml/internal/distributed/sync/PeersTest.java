package cortado.ml.internal.distributed.sync;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import cortado.ml.internal.distributed.cluster.SparkJob;
import cortado.ml.internal.distributed.worker.ConnectionLost;
import cortado.runtime.data.Batch;
import cortado.runtime.program.Exchange;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Workers that add their gradients among themselves, against those that have the driver do it. */
@Timeout(120)
class PeersTest {
  /** A table with row gradients, and a flat gradient of two buckets. */
  private static final String NET =
      """
      layer { name: "in" type: "Input" top: ["ids", "class"]
        input_param { shape { dim: [1, 2] } shape { dim: 1 } } }
      layer { name: "table" type: "Embed" bottom: "ids" top: "table"
        embed_param { input_dim: 400 num_output: 150 weight_filler { type: "gaussian" std: 0.1 } } }
      layer { name: "wide" type: "InnerProduct" bottom: "table" top: "wide"
        inner_product_param { num_output: 1001 weight_filler { type: "xavier" } } }
      layer { name: "act" type: "TanH" bottom: "wide" top: "wide" }
      layer { name: "scores" type: "InnerProduct" bottom: "wide" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
      layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["scores", "class"] }
      """;

  private final ThreadFit fit = new ThreadFit(NET, PeersTest::fill);

  @AfterEach
  void stop() {
    fit.close();
  }

  @ParameterizedTest
  @CsvSource({"5 9, float32", "4 0 3, bf16", "0 9 1 4, float32"})
  void peersGiveTheDriversBits(String sizes, String precision) throws Exception {
    int[] shards = Stream.of(sizes.split(" ")).mapToInt(Integer::parseInt).toArray();
    assertThat(fit.task.blueprint().gradient().buckets()).hasSize(2);
    assertThat(fit.task.blueprint().gradient().tables()).hasSize(1);
    fit.precision = precision;
    float[] byDriver = run("driver", shards);
    assertThat(Arrays.mismatch(byDriver, fit.first(1).state().toArray())).isNotNegative();
    assertThat(Arrays.mismatch(run("peers", shards), byDriver)).isEqualTo(-1);
    assertThat(fit.choice.last()).isEqualTo("peers");
  }

  @ParameterizedTest
  @CsvSource({"0 7, bf16", "2 7, float32", "6 0 11, float32", "3 0 5 2, float32"})
  @Tag("slow")
  void soTheyDoWithEncryption(String sizes, String precision) throws Exception {
    fit.encrypted = true;
    peersGiveTheDriversBits(sizes, precision);
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 8})
  void aWorkersTrafficIsBoundedAndTheDriverHasNoGradients(int workers) throws Exception {
    run("peers", IntStream.generate(() -> 1).limit(workers).toArray());
    long gradients = (long) Float.BYTES * fit.task.blueprint().gradient().size() * ThreadFit.STEPS;
    long eachWay = 2 * gradients * (workers - 1) / workers;
    assertThat(fit.workerBytes.values())
        .hasSize(workers)
        .allSatisfy(bytes -> assertThat(bytes).isBetween(2 * eachWay, 2 * eachWay * 102 / 100));
    long firstAndLastState = 2L * Float.BYTES * fit.task.stateSize();
    assertThat(fit.driverBytes - firstAndLastState).isBetween(0L, gradients / 100);
  }

  @ParameterizedTest
  @CsvSource({"1, none", "3, driver", "4, peers"})
  void autoGoesBySizeAndWorkers(int workers, String chosen) throws Exception {
    run("auto", IntStream.generate(() -> 1).limit(workers).toArray());
    assertThat(fit.choice.last()).isEqualTo(chosen);
    assertThat(fit.notes).isEmpty();
  }

  /** Worker 1 gives out a name that is no valid address, so nothing is called or looked up. */
  @Test
  void autoTakesTheDriverWhileAWorkerCannotBeReached() throws Exception {
    float[] undisturbed = run("auto", 2, 3, 0, 1);
    fit.hosts =
        worker -> worker == 1 ? new Meeting.Host("[nowhere]", "127.0.0.1") : ThreadFit.LOOPBACK;
    assertThat(Arrays.mismatch(run("auto", 2, 3, 0, 1), undisturbed)).isEqualTo(-1);
    assertThat(fit.choice.last()).isEqualTo("driver");
    assertThat(fit.notes)
        .singleElement()
        .asString()
        .startsWith("The driver adds the gradients, because worker 2 on 127.0.0.1 cannot reach");
    assertThatThrownBy(() -> run("peers", 2, 3, 0, 1))
        .isInstanceOf(SparkJob.Failure.class)
        .hasMessageEndingWith("or set gradientExchange to auto");
    fit.hosts = worker -> ThreadFit.LOOPBACK;
    run("auto", 2, 3, 0, 1);
    assertThat(fit.choice.last()).isEqualTo("peers");
  }

  @Test
  void autoTakesTheDriverAfterTwoAttemptsWithoutAStep() throws Exception {
    for (String chosen : List.of("peers", "peers", "driver")) {
      try (WorkerAcceptor acceptor = fit.acceptor(4)) {
        start(acceptor, (worker, uplink) -> worker);
        assertThatThrownBy(() -> fit.serve(acceptor)).isInstanceOf(IOException.class);
        assertThat(fit.choice.last()).isEqualTo(chosen);
      }
    }
    assertThat(fit.notes).singleElement().asString().endsWith("ended within their first step");
  }

  @ParameterizedTest
  @ValueSource(strings = {"driver", "peers"})
  void gatheredValuesComeInWorkerOrder(String exchange) throws Exception {
    fit.exchange = exchange;
    float[][] parts = {{1, 2}, {}, {3}};
    try (WorkerAcceptor acceptor = fit.acceptor(3)) {
      List<Future<Exchange.Gathered>> workers =
          start(
              acceptor,
              (worker, uplink) -> {
                Exchange.Gathered gathered = uplink.gather(parts[worker]);
                uplink.sumReport(new float[fit.task.blueprint().report().size()]);
                return gathered;
              });
      assertThatThrownBy(() -> fit.serve(acceptor)).hasMessage("worker 0 closed the connection");
      for (int worker = 0; worker < 3; worker++) {
        assertThat(workers.get(worker).get().all()).containsExactly(1, 2, 3);
        assertThat(workers.get(worker).get().from()).isEqualTo(worker == 0 ? 0 : 2);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"the peer leaves", "the driver hangs up", "the task is killed"})
  void aWaitForAPeerEnds(String when) throws Exception {
    fit.exchange = "peers";
    var killed = new AtomicBoolean();
    try (WorkerAcceptor acceptor = fit.acceptor(2);
        var idle = new Uplink(acceptor.address(), 0, fit.assignment(2));
        var waiting = new Uplink(acceptor.address(), 1, fit.assignment(2))) {
      var unused = fit.threads.submit(() -> fit.serve(acceptor));
      Future<?> other = fit.threads.submit(() -> begin(idle));
      begin(waiting);
      other.get();
      waiting.closeWhen(killed::get);
      waiting.offerGradient(new float[100], 0, 100);
      AutoCloseable cause =
          when.contains("peer")
              ? idle
              : when.contains("driver") ? acceptor : () -> killed.set(true);
      cause.close();
      assertThat(catchThrowableOfType(ConnectionLost.class, waiting::awaitGradient))
          .hasMessageContaining("worker 0");
    }
  }

  private <T> List<Future<T>> start(WorkerAcceptor acceptor, BiFunction<Integer, Uplink, T> work) {
    int workers = acceptor.address().workers();
    return IntStream.range(0, workers)
        .mapToObj(
            worker ->
                fit.threads.submit(
                    () -> {
                      try (var uplink =
                          new Uplink(acceptor.address(), worker, fit.assignment(workers))) {
                        begin(uplink);
                        return work.apply(worker, uplink);
                      }
                    }))
        .toList();
  }

  private void begin(Uplink uplink) {
    uplink.start(ThreadFit.LOOPBACK);
    uplink.firstState((int) fit.task.stateSize()).toArray();
  }

  private float[] run(String exchange, int... shards) throws Exception {
    fit.exchange = exchange;
    return fit.run("cpu", shards);
  }

  /** Few ids, so that workers share some. */
  private static void fill(Batch batch, int place, int row) {
    var random = new SplittableRandom(row);
    batch.cell(0, place).put(new float[] {(float) random.nextInt(9), (float) random.nextInt(400)});
    batch.cell(1, place).put((float) (row % 3));
  }
}
