package cortado.ml.internal.distributed;

import static cortado.ml.Fixtures.SPARK;
import static org.assertj.core.api.Assertions.assertThat;

import cortado.ml.internal.distributed.journal.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.apache.commons.lang3.ThreadUtils;
import org.junit.jupiter.api.Test;

class ProgressRelayTest {
  private static final int EPOCH_STEPS = 100;

  @Test
  void aListenerThatKeepsUpHearsOfEveryStep() {
    assertThat(heard(250, progress -> {}))
        .isEqualTo(LongStream.rangeClosed(1, 250).boxed().toList());
  }

  @Test
  void aSlowListenerSkipsStepsButNoEpochsEndNorTheLast() {
    Consumer<Progress> slow =
        progress -> {
          if (progress.step() == 1) {
            ThreadUtils.sleepQuietly(ProgressRelay.ALLOWED_LAG.plusMillis(50));
          }
        };
    assertThat(heard(350, slow)).containsExactly(1L, 100L, 200L, 300L, 350L);
  }

  @Test
  void aFullQueueKeepsEveryEpochsEnd() throws InterruptedException {
    var queue = new ProgressQueue();
    int steps = ProgressQueue.CAPACITY + 1;
    LongStream.rangeClosed(1, steps).forEach(step -> queue.add(progress(step, steps)));
    for (long end = EPOCH_STEPS; end < steps; end += EPOCH_STEPS) {
      assertThat(queue.poll(Duration.ZERO)).isEqualTo(progress(end, steps));
    }
    assertThat(queue.poll(Duration.ZERO)).isEqualTo(progress(steps, steps));
    assertThat(queue.poll(Duration.ZERO)).isNull();
  }

  /** Returns the steps that a listener hears of, if all come while it hears of the first. */
  private static List<Long> heard(int steps, Consumer<Progress> listener) {
    var relay = new ProgressRelay(SPARK.sparkContext());
    var announced = new CompletableFuture<Boolean>();
    List<Long> heard = new ArrayList<>();
    relay.run(
        () -> {
          LongStream.rangeClosed(1, steps).forEach(step -> relay.announce(progress(step, steps)));
          return announced.complete(true);
        },
        progress -> {
          announced.join();
          heard.add(progress.step());
          listener.accept(progress);
        });
    return heard;
  }

  private static Progress progress(long step, int steps) {
    return new Progress((int) ((step - 1) / EPOCH_STEPS) + 1, step, steps, step, 0, 0, Map.of());
  }
}
