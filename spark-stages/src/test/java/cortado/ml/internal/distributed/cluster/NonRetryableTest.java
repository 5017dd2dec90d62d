package cortado.ml.internal.distributed.cluster;

import static cortado.ml.Fixtures.SPARK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import cortado.kernels.DeviceLostException;
import cortado.runtime.BadInputException;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NonRetryableTest {
  @ParameterizedTest
  @ValueSource(strings = {"No space left on device", "Disk quota exceeded"})
  void aSpoolWithoutRoomIsRefused(String reason) {
    String spool = "cannot spool training rows in /scratch: " + reason;
    assertThat(verdict("worker 0 failed: java.io.UncheckedIOException: " + spool, null))
        .isInstanceOf(BadInputException.class)
        .hasMessageStartingWith("a disk is full: " + spool)
        .hasMessageContaining("spark.local.dir");
  }

  @Test
  void aLostGpuEndsAFitInLocalModeButIsNoMistakeOfTheUsers() {
    assertThat(verdict("the training job failed", new DeviceLostException("error 700")))
        .isInstanceOf(IllegalStateException.class)
        .hasMessage("error 700");
  }

  @ParameterizedTest
  @ValueSource(strings = {"Connection reset", "429: read quota exceeded"})
  void otherFailuresMayBeRetried(String reason) {
    assertThat(verdict("worker 0 failed: java.io.IOException: " + reason, null))
        .isInstanceOf(SparkJob.Failure.class);
  }

  private static Throwable verdict(String message, @Nullable Throwable cause) {
    return catchThrowable(
        () ->
            NonRetryable.guard(
                SPARK.sparkContext(),
                unused -> {
                  throw new SparkJob.Failure(message, cause);
                }));
  }
}
