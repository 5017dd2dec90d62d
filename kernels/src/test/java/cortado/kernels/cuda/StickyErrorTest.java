package cortado.kernels.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.DeviceLostException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(120)
class StickyErrorTest {
  @ParameterizedTest
  @CsvSource({
    "driver, 700, CUDA failed while running queued work: CUDA_ERROR_ILLEGAL_ADDRESS",
    "cudnn, 719, cuDNN failed",
    "driver, 999, CUDA failed while running queued work: CUDA_ERROR_UNKNOWN"
  })
  void aFatalErrorIsToldOnceAndEndsAllUseOfCuda(
      String place, String status, String cause, @TempDir Path folder) throws Exception {
    StandIn.require();
    String lost = " threw " + DeviceLostException.class.getName() + ": " + cause;
    assertThat(
            CudaScenario.run(
                folder, Map.of("STAND_IN_FAULTS", folder.toString()), "fault", place, status))
        .containsSubsequence(
            "lost before: false",
            "told: " + cause,
            "(" + status + ")",
            "work" + lost,
            "lost after: true",
            "allocating" + lost,
            "auto" + lost)
        .containsOnlyOnce("told: ");
  }
}
