package cortado.kernels.cuda.exec;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.kernels.Device;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.Bench;
import cortado.kernels.cuda.CudaScenario;
import cortado.kernels.cuda.StandIn;
import cortado.kernels.cuda.launches.Structs;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The checks between Java and a kernel: ours on its arguments, the stand-in's on its accesses. */
@Timeout(120)
class LaunchTest {
  @TempDir Path folder;

  @Test
  void argumentsAreCheckedAgainstThePtx() {
    try (Device device = Bench.gpu(0);
        Bench bench = new Bench(device)) {
      Tensor y = bench.output(4);
      int[] walk = Structs.walk(y);
      assertRefused(
          bench, "fill", "takes [b8[488], f32, u64] but was given [b8[488], u32, u64]", walk, 1, y);
      assertRefused(bench, "fill", "given [b8[488], f32]", walk, 1f);
      assertRefused(bench, "fill", "given [b8[8], f32, u64]", new int[2], 1f, y);
      assertRefused(bench, "fill", "given [b8[488], f32, Long]", walk, 1f, 1L);
      assertRefused(bench, "spill", "no kernel spill", walk, 1f, y);
    }
  }

  @Test
  void theStandInAllowsAnExactFit() throws Exception {
    assertThat(copy(1000, 1000)).contains("finished").doesNotContain("failed", "out of bounds");
  }

  @ParameterizedTest
  @CsvSource({"999, 1000, read", "1000, 999, write"})
  void theStandInCatchesAnAccessOnePastTheEnd(int from, int to, String access) throws Exception {
    assertThat(copy(from, to))
        .containsSubsequence(
            "queued",
            access + " out of bounds in kernel copy",
            "failed",
            "CUDA_ERROR_ILLEGAL_ADDRESS")
        .doesNotContain("finished");
  }

  private String copy(int from, int to) throws Exception {
    StandIn.require();
    return CudaScenario.run(folder, Map.of(), "copy", String.valueOf(from), String.valueOf(to));
  }

  private static void assertRefused(
      Bench bench, String kernel, String message, Object... arguments) {
    assertThatThrownBy(
            () ->
                LaunchPlan.write(
                    (CudaBackend) bench.backend,
                    new Op.Fill(0, bench.output(1)),
                    plan -> plan.launch(kernel, 1, arguments)))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContaining(message);
  }
}
