package cortado.ml.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.runtime.Batch;
import cortado.runtime.ExecutorRuntime;
import cortado.runtime.Placement;
import cortado.runtime.Trainer;
import cortado.runtime.TrainingTask;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.plan.Report;
import cortado.runtime.plan.Wiring;
import cortado.runtime.solver.SolverSettings;
import cortado.runtime.spec.NetSpec;
import cortado.runtime.spec.Weights;
import cortado.runtime.spec.schema.Caffe.Phase;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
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

  private static final TrainingTask TASK =
      new TrainingTask(
          new Blueprint(
              Wiring.of(NetSpec.parse("net", NET), Phase.TRAIN), Goal.training(List.of())),
          SolverSettings.sgd(0.5, 0.9),
          3);
  private static final int STEPS = 4;

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Double> losses = new ArrayList<>();

  @AfterEach
  void stop() {
    threads.shutdownNow();
  }

  @ParameterizedTest
  @MethodSource(TestDevices.ALL)
  void unevenShardsGiveOneWorkersWeights(String device) throws Exception {
    TestDevices.requireUsable(device);
    float[] alone = fit(device, 100);
    assertThat(alone).isNotEqualTo(TASK.initialWeights(Weights.NONE));
    assertThat(fit(device, 0, 1, 99)).containsExactly(alone, within(1e-6f));
    assertThat(fit(device, 99, 1, 0)).containsExactly(alone, within(1e-6f));
    assertThat(losses).hasSize(3 * STEPS);
    IntStream.range(STEPS, losses.size())
        .forEach(i -> assertThat(losses.get(i)).isCloseTo(losses.get(i % STEPS), within(1e-6)));
  }

  @Test
  void aConnectionWithoutTheSecretGetsNothingAndDisturbsNothing() throws Exception {
    try (var aggregator = new Aggregator("127.0.0.1", "127.0.0.1", 1);
        var stranger = new Socket(InetAddress.getLoopbackAddress(), aggregator.ticket().port())) {
      stranger.getOutputStream().write(new byte[36]);
      Future<?> worker = threads.submit(() -> work(aggregator.ticket(), "cpu", 0, 0, 5));
      serve(aggregator);
      worker.get();
      assertThat(losses).hasSize(STEPS);
      assertThatThrownBy(() -> new java.io.DataInputStream(stranger.getInputStream()).readInt())
          .isInstanceOf(IOException.class);
    }
  }

  @Test
  void aWorkerThatVanishesOrSendsTheWrongLengthIsAnError() throws Exception {
    Map<Consumer<Uplink>, String> faults =
        Map.of(
            uplink -> {},
            "closed the connection",
            uplink -> uplink.sumReport(new float[999]),
            "got 999 floats");
    for (var fault : faults.entrySet()) {
      try (var aggregator = new Aggregator("127.0.0.1", "127.0.0.1", 1)) {
        Future<?> worker =
            threads.submit(
                () -> {
                  try (var uplink = new Uplink(aggregator.ticket(), 0, () -> {})) {
                    uplink.initialWeights(TASK.blueprint().parameters().size());
                    fault.getKey().accept(uplink);
                  }
                  return null;
                });
        assertThatThrownBy(() -> serve(aggregator))
            .isInstanceOf(IOException.class)
            .hasMessageContaining(fault.getValue());
        worker.get();
      }
    }
  }

  @Test
  void everyScheduleTakesEachRowOnceAnEpoch() {
    for (int rows : new int[] {1, 3, 33, 64, 100}) {
      for (int batch : new int[] {1, 8, 100}) {
        for (int workers : new int[] {1, 2, 7}) {
          var schedule =
              new Schedule(rows, batch, workers, 2 * Schedule.batchesPerEpoch(rows, batch));
          int[] taken = new int[workers];
          for (long step = schedule.batchesPerEpoch(); step < schedule.batches(); step++) {
            int total = 0;
            for (int worker = 0; worker < workers; worker++) {
              assertThat(schedule.before(step, worker)).isEqualTo(taken[worker]);
              assertThat(schedule.rowsOf(step, worker))
                  .isLessThanOrEqualTo(schedule.largestShare());
              taken[worker] += schedule.rowsOf(step, worker);
              total += schedule.rowsOf(step, worker);
            }
            assertThat(total).isEqualTo(schedule.rowsOf(step));
          }
          assertThat(taken)
              .isEqualTo(IntStream.range(0, workers).map(schedule::shardRows).toArray());
          assertThat(IntStream.of(taken).sum()).isEqualTo(rows);
        }
      }
    }
  }

  private float[] fit(String device, int... shards) throws Exception {
    try (var aggregator = new Aggregator("127.0.0.1", "127.0.0.1", shards.length)) {
      List<Future<Void>> workers =
          IntStream.range(0, shards.length)
              .mapToObj(
                  w ->
                      threads.submit(
                          () ->
                              work(
                                  aggregator.ticket(),
                                  device,
                                  w,
                                  Arrays.stream(shards, 0, w).sum(),
                                  shards[w])))
              .toList();
      float[] weights = serve(aggregator);
      for (Future<Void> worker : workers) {
        worker.get();
      }
      return weights;
    }
  }

  private float[] serve(Aggregator aggregator) throws IOException {
    float[] weights = TASK.initialWeights(Weights.NONE);
    Report layout = TASK.blueprint().report();
    aggregator.serve(
        weights,
        layout.size(),
        report -> losses.add(layout.loss(report)),
        () -> assertThat(Thread.interrupted()).isFalse());
    return weights;
  }

  private static Void work(Ticket ticket, String device, int worker, int first, int rows)
      throws IOException {
    ExecutorRuntime runtime = ExecutorRuntime.shared();
    try (var uplink = new Uplink(ticket, worker, () -> {});
        Trainer trainer =
            runtime.trainer(
                new Placement(device, 0, 1),
                TASK,
                uplink.initialWeights(TASK.blueprint().parameters().size()),
                worker,
                uplink);
        Batch batch = runtime.batch(TASK.fields(), rows)) {
      for (int row = 0; row < rows; row++) {
        var random = new SplittableRandom(first + row);
        FloatBuffer x = batch.cell(0, row);
        while (x.hasRemaining()) {
          x.put((float) random.nextGaussian());
        }
        batch.cell(1, row).put((float) ((first + row + 2) % 3));
        batch.cell(2, row).put(new float[] {(float) random.nextInt(2), 1, 0.25f});
      }
      batch.setRows(rows);
      for (int step = 0; step < STEPS; step++) {
        trainer.step(batch);
      }
      if (worker == 0) {
        uplink.sendWeights(trainer.weights());
      }
      uplink.sayGoodbye();
    }
    return null;
  }
}
