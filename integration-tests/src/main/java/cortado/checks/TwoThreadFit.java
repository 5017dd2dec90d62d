package cortado.checks;

import cortado.kernels.registry.Devices;
import cortado.runtime.Weights;
import cortado.runtime.collective.ThreadExchange;
import cortado.runtime.data.Batch;
import cortado.runtime.exec.ExecutorRuntime;
import cortado.runtime.exec.Placement;
import cortado.runtime.exec.Trainer;
import cortado.runtime.exec.TrainingTask;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.graph.Phase;
import cortado.runtime.layout.Report;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import java.nio.FloatBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/**
 * Two threads feed Arrow batches to one runtime and add up their gradients. The weights must come
 * out as those of one thread on the portable backend, and no memory may be left.
 */
final class TwoThreadFit {
  private static final int ROWS = 24;
  private static final int STEPS = 30;
  private static final double TOLERANCE = 1e-4;
  private static final String NET =
      """
      layer { name: "in" type: "Input" top: ["image", "label"]
        input_param { shape { dim: [1, 3, 8, 8] } shape { dim: 1 } } }
      layer { name: "conv" type: "Convolution" bottom: "image" top: "conv"
        convolution_param { num_output: 6 kernel_size: 3 pad: 1 weight_filler { type: "xavier" } } }
      layer { name: "tanh" type: "TanH" bottom: "conv" top: "conv" }
      layer { name: "norm" type: "LRN" bottom: "conv" top: "norm" lrn_param { local_size: 3 } }
      layer { name: "pool" type: "Pooling" bottom: "norm" top: "pool" pooling_param { pool: AVE kernel_size: 3 stride: 2 } }
      layer { name: "scores" type: "InnerProduct" bottom: "pool" top: "scores"
        inner_product_param { num_output: 3 weight_filler { type: "xavier" } } }
      layer { name: "loss" type: "SoftmaxWithLoss" bottom: ["scores", "label"] }
      """;

  private final TrainingTask task =
      new TrainingTask(
          new Blueprint(
              CaffeNet.parse("the check's net", NET).graph(Phase.TRAIN), Goal.training(List.of())),
          SolverSettings.sgd(0.05, 0.9),
          1);

  private TwoThreadFit() {}

  /** Takes the device's name. */
  public static void main(String[] args) throws InterruptedException, ExecutionException {
    var check = new TwoThreadFit();
    Outcome expected = check.fit("portable", 1);
    Outcome got = check.fit(args[0], 2);
    double worst =
        IntStream.range(0, got.weights.limit())
            .mapToDouble(i -> Math.abs(got.weights.get(i) - expected.weights.get(i)))
            .max()
            .orElseThrow();
    boolean passed = worst <= TOLERANCE && got.lastLoss < got.firstLoss / 2;
    System.out.printf(
        Locale.ROOT,
        "%s: loss %.4f to %.4f in %d steps; weights within %.1e of portable's (limit %.0e)%n",
        passed ? "passed" : "FAILED",
        got.firstLoss,
        got.lastLoss,
        STEPS,
        worst,
        TOLERANCE);
    System.exit(passed ? 0 : 1);
  }

  private Outcome fit(String device, int workers) throws InterruptedException, ExecutionException {
    ExecutorService threads = Executors.newFixedThreadPool(workers);
    List<float[]> reports = new ArrayList<>();
    List<Exchange> exchanges =
        ThreadExchange.among(workers, task.blueprint().report(), reports::add);
    try (var runtime = new ExecutorRuntime(Devices::openExactly, Duration.ZERO)) {
      List<Future<FloatBuffer>> outcomes =
          threads.invokeAll(
              IntStream.range(0, workers)
                  .<Callable<FloatBuffer>>mapToObj(
                      worker -> () -> work(runtime, device, worker, workers, exchanges.get(worker)))
                  .toList());
      for (Future<FloatBuffer> outcome : outcomes) {
        if (!outcome.get().equals(outcomes.get(0).get())) {
          throw new IllegalStateException("the workers ended with different weights");
        }
      }
      Report layout = task.blueprint().report();
      return new Outcome(
          outcomes.get(0).get(), layout.loss(reports.get(0)), layout.loss(reports.get(STEPS - 1)));
    } finally {
      threads.shutdownNow();
    }
  }

  private FloatBuffer work(
      ExecutorRuntime runtime, String device, int worker, int workers, Exchange exchange) {
    try (Trainer trainer =
            runtime.trainer(
                new Placement(device, 0, 1),
                task,
                task.initialWeights(Weights.NONE),
                worker,
                exchange);
        Batch batch = runtime.batch(task.fields(), ROWS / workers)) {

      for (int step = 0; step < STEPS; step++) {
        for (int row = 0; row < batch.capacity(); row++) {
          var random = new SplittableRandom(step * ROWS + row * workers + worker);
          int label = random.nextInt(3);
          FloatBuffer image = batch.cell(0, row);
          for (int i = 0; i < image.limit(); i++) {
            image.put(i, (float) random.nextGaussian() + (i / 64 == label ? 1 : 0));
          }
          batch.cell(1, row).put((float) label);
        }
        batch.setRows(batch.capacity());
        trainer.step(batch);
      }
      return FloatBuffer.wrap(trainer.weights());
    }
  }

  private record Outcome(FloatBuffer weights, double firstLoss, double lastLoss) {}
}
