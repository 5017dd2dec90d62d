package cortado.runtime.exec;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.Weights;
import cortado.runtime.collective.ThreadExchange;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Field;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.program.Exchange;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** Trains with several threads on one runtime, adding their sums in memory. */
final class Workers {
  static final SolverSettings SGD = SolverSettings.sgd(0.1, 0.9).with("weight_decay", 0.01);

  /** The final weights, which all workers share, and the last report. */
  static final class Outcome {
    float[] weights;
    float[] report;
  }

  /** Writes some of a test's rows to a batch. */
  interface Filler {
    void fill(Batch batch, int first, int count);
  }

  private Workers() {}

  /** Takes full-batch steps, with the rows cut into shards of the given sizes. */
  static Outcome train(
      String device, TrainingTask task, Map<String, Blob> rows, int steps, int... shards)
      throws Exception {
    return train(
        device, task, (batch, first, count) -> fill(batch, rows, first, count), steps, shards);
  }

  static Outcome train(String device, TrainingTask task, Filler filler, int steps, int... shards)
      throws Exception {
    TestDevices.requireUsable(device);
    List<float[]> reports = new ArrayList<>();
    List<Exchange> exchanges =
        ThreadExchange.among(shards.length, task.blueprint().report(), reports::add);
    ExecutorService threads = Executors.newFixedThreadPool(shards.length);
    try (var runtime =
        new ExecutorRuntime((name, gpu) -> TestDevices.open(name), Duration.ofSeconds(1))) {
      List<Callable<Outcome>> workers =
          IntStream.range(0, shards.length)
              .<Callable<Outcome>>mapToObj(
                  worker ->
                      () -> {
                        var outcome = new Outcome();
                        try (Trainer trainer =
                                runtime.trainer(
                                    new Placement(device, 0, 1),
                                    task,
                                    task.initialWeights(Weights.NONE),
                                    worker,
                                    exchanges.get(worker));
                            Batch batch = runtime.batch(task.fields(), shards[worker])) {
                          filler.fill(
                              batch, Arrays.stream(shards, 0, worker).sum(), shards[worker]);
                          for (int step = 0; step < steps; step++) {
                            trainer.step(batch);
                          }
                          outcome.weights = trainer.weights();
                        }
                        return outcome;
                      })
              .toList();
      List<Future<Outcome>> outcomes = threads.invokeAll(workers);
      for (Future<Outcome> outcome : outcomes) {
        assertThat(outcome.get().weights).isEqualTo(outcomes.get(0).get().weights);
      }
      outcomes.get(0).get().report = reports.get(reports.size() - 1);
      return outcomes.get(0).get();
    } finally {
      threads.shutdownNow();
    }
  }

  /** Returns one row in the form in which it is spooled. */
  static ByteBuffer encoded(List<Field> fields, Map<String, Blob> rows, int row) {
    var buffer = new RowBuffer(fields);
    for (Field field : fields) {
      buffer
          .next(field.width())
          .asFloatBuffer()
          .put(rows.get(field.name()).values(), row * field.width(), field.width());
    }
    return buffer.view();
  }

  static void fill(Batch batch, Map<String, Blob> rows, int first, int count) {
    for (int column = 0; column < batch.fields().size(); column++) {
      Field field = batch.fields().get(column);
      for (int row = 0; row < count; row++) {
        batch
            .cell(column, row)
            .put(rows.get(field.name()).values(), (first + row) * field.width(), field.width());
      }
    }
    batch.setRows(count);
  }
}
