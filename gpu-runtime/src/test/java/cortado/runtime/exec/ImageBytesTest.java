package cortado.runtime.exec;

import static cortado.runtime.exec.Rig.dense;
import static cortado.runtime.exec.Rig.layer;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import cortado.kernels.TestDevices;
import cortado.runtime.Weights;
import cortado.runtime.data.Field;
import cortado.runtime.data.PixelLevels;
import cortado.runtime.data.RowBuffer;
import cortado.runtime.data.Shard;
import cortado.runtime.graph.Phase;
import cortado.runtime.model.FitEdits;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import cortado.runtime.program.Exchange;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Images that travel as bytes train as the floats that they stand for. */
class ImageBytesTest {
  private static final PixelLevels LEVELS =
      new PixelLevels(List.of(0.01f, 0.02f, 0.005f), List.of(-1f, -2f, 0f), false);
  private static final int ROWS = 40;
  private static final int BATCH = 8;
  private static final int BATCHES = 16;
  private static final int PIXELS = 3 * 5 * 5;

  private enum Form {
    FLOATS,
    BYTES,
    SOME_DEEP
  }

  @TempDir Path folder;
  private long spooled;
  private long resident;

  @ParameterizedTest
  @CsvSource({
    "portable, '', false",
    "cpu, '', false",
    "cuda, '', false",
    "cpu, '', true",
    "cuda, '', true",
    "cpu, mirror: true, false",
    "cuda, scale: 0.5, false"
  })
  void bytesGiveTheWeightsOfFloats(String device, String transform, boolean augmented) {
    TestDevices.requireUsable(device);
    float[] expected = train(device, transform, augmented, Form.FLOATS);
    assertThat(train(device, transform, augmented, Form.SOME_DEEP))
        .containsExactly(expected, within(1e-5f));
    assertThat(train(device, transform, augmented, Form.BYTES))
        .containsExactly(expected, within(1e-5f));
    if (!augmented) {
      assertThat(spooled).isEqualTo(ROWS * (Integer.BYTES + PIXELS + Float.BYTES));
    }
    if (device.equals("cuda") && transform.isEmpty() && !augmented) {
      assertThat(resident).isBetween((long) ROWS * PIXELS, 2L * ROWS * PIXELS);
    }
  }

  private float[] train(String device, String transform, boolean augmented, Form form) {
    String net =
        layer(
                "MemoryData",
                "",
                "x label",
                "memory_data_param { batch_size: 4 channels: 3 height: 5 width: 5 }"
                    + (transform.isEmpty() ? "" : " transform_param { " + transform + " }"))
            + dense("x", "scores", 3)
            + layer("SoftmaxWithLoss", "scores label", "loss", "");
    var plain = new Blueprint(Rig.graph(net, Phase.TRAIN), Goal.training(List.of()));
    var task =
        new TrainingTask(
            augmented ? FitEdits.augmented(plain, Map.of("x", 1), 2, true) : plain,
            Workers.SGD.with("base_lr", 0.01),
            5);
    Field image = task.fields().get(0);
    List<Field> fields =
        List.of(form == Form.FLOATS ? image : image.withPixels(LEVELS), task.fields().get(1));
    try (var runtime = new ExecutorRuntime((name, gpu) -> TestDevices.open(name), Duration.ZERO);
        Trainer trainer =
            runtime.trainer(
                new Placement(device, 0, 1),
                task,
                task.initialWeights(Weights.NONE),
                0,
                Exchange.ALONE);
        var shard = new Shard(fields, folder)) {
      for (int row = 0; row < ROWS; row++) {
        shard.append(
            row(fields, row, form == Form.FLOATS || (form == Form.SOME_DEEP && row % 11 == 3)));
      }
      spooled = shard.bytes();
      try (BatchFeed feed =
          runtime.feed(
              trainer,
              shard,
              BATCH,
              n -> new SplittableRandom(n).ints(BATCH, 0, ROWS).toArray(),
              BATCHES)) {
        long afterOne = 0;
        for (int number = 0; number < BATCHES; number++) {
          feed.load();
          trainer.learn();
          afterOne = number == 0 ? runtime.bytesInUse() : afterOne;
        }
        resident = runtime.bytesInUse() - afterOne;
        return trainer.weights();
      }
    }
  }

  private static ByteBuffer row(List<Field> fields, int number, boolean floats) {
    var row = new RowBuffer(fields);
    Field image = fields.get(0);
    int width = image.width();
    ByteBuffer room = row.next(floats && image.pixels() != null ? width * Float.BYTES : width);
    var random = new SplittableRandom(number);
    for (int i = 0; i < width; i++) {
      int level = random.nextInt(256);
      int channel = i / (width / 3);
      if (floats) {
        room.putFloat(
            (float) level * LEVELS.factors().get(channel) + LEVELS.offsets().get(channel));
      } else {
        room.put((byte) level);
      }
    }
    row.next(1).putFloat((float) (number % 3));
    return row.view();
  }
}
