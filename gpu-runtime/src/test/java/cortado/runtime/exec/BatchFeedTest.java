package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.TestDevices;
import cortado.kernels.cuda.StandIn;
import cortado.runtime.Weights;
import cortado.runtime.data.Batch;
import cortado.runtime.data.Shard;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.model.Blueprints;
import cortado.runtime.program.Exchange;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Preparing batches ahead, reading them in place and keeping rows on a GPU change no weight. */
class BatchFeedTest {
  private static final int ROWS = 11;
  private static final int BATCH = 4;
  private static final int BATCHES = 12;
  private static final long SHARD_BYTES = ROWS * (2 * 4 * 4 + 1) * Float.BYTES;

  @TempDir Path folder;
  private long extraBytes;

  @ParameterizedTest
  @CsvSource({
    "portable, ''",
    "cpu, ''",
    "cuda, ''",
    "cpu, scale: 0.5",
    "cuda, scale: 0.5",
    "cpu, mirror: true",
    "cuda, mirror: true"
  })
  void aFeedGivesTheWeightsOfPlainSteps(String device, String transform) {
    TestDevices.requireUsable(device);
    assertThat(train(device, transform, true)).containsExactly(train(device, transform, false));
  }

  @Test
  void rowsMoveToAGpuUnlessEachEpochDrawsThemAnew() {
    StandIn.require();
    train("cuda", "scale: 0.5", true);
    assertThat(extraBytes).isGreaterThanOrEqualTo(SHARD_BYTES);
    train("cuda", "mirror: true", true);
    assertThat(extraBytes).isZero();
  }

  private float[] train(String name, String transform, boolean fed) {
    String net =
        layer(
                "MemoryData",
                "",
                "x label",
                "memory_data_param { batch_size: 4 channels: 2 height: 4 width: 4 }"
                    + (transform.isEmpty() ? "" : " transform_param { " + transform + " }"))
            + dense("x", "hidden", 9)
            + layer("Dropout", "hidden", "kept", "")
            + dense("kept", "scores", 3)
            + layer("SoftmaxWithLoss", "scores label", "loss", "");
    var task = new TrainingTask(Blueprints.training(CaffeNet.parse("net", net)), Workers.SGD, 5);
    try (var runtime = new ExecutorRuntime((unused, gpu) -> TestDevices.open(name), Duration.ZERO);
        Trainer trainer =
            runtime.trainer(
                new Placement(name, 0, 1),
                task,
                task.initialWeights(Weights.NONE),
                0,
                Exchange.ALONE);
        Batch batch = runtime.batch(task.fields(), ROWS);
        var shard = new Shard(task.fields(), folder)) {
      var rows = Map.of("x", Rig.gaussian(1, ROWS, 32), "label", Rig.blob(i -> i % 3, ROWS));
      for (int row = 0; row < ROWS; row++) {
        shard.append(Workers.encoded(task.fields(), rows, row));
      }
      try (BatchFeed feed = runtime.feed(trainer, shard, BATCH, BatchFeedTest::rowsOf, BATCHES)) {
        long afterOne = 0;
        for (int number = 0; number < BATCHES; number++) {
          if (fed) {
            feed.load();
          } else {
            shard.gather(rowsOf(number), 0, rowsOf(number).length, batch);
            trainer.load(batch);
          }
          trainer.learn();
          afterOne = number == 0 ? runtime.bytesInUse() : afterOne;
        }
        extraBytes = runtime.bytesInUse() - afterOne;
        return trainer.weights();
      }
    }
  }

  /** Each third batch is short, and one is empty. */
  private static int[] rowsOf(long batch) {
    int count = batch == 7 ? 0 : batch % 3 == 2 ? BATCH - 1 : BATCH;
    return new SplittableRandom(batch).ints(count, 0, ROWS).toArray();
  }
}
