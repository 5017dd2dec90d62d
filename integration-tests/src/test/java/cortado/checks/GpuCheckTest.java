package cortado.checks;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GpuCheckTest {
  @Test
  void theArchiveRunsByItselfAndSaysWhereItRan(@TempDir Path folder) throws Exception {
    boolean standIn;
    try (Device device = TestDevices.open("cuda")) {
      standIn = device.description().contains("stand-in");
    }
    TestDevices.require(
        Child.run(Map.of(), "sh", "-c", "${PYTHON:-python3} -c 'import numpy' && command -v xz")
                .status()
            == 0,
        "xz or Python's numpy is missing; .ci/install provides them");
    Assumptions.assumeTrue(standIn, "on a GPU the check also times; run it by hand");
    Path archive = folder.resolve("check.tar.xz");
    Child.run(Map.of(), "integration-tests/gpu-check/pack", archive).success();
    assertThat(Files.size(archive)).isLessThan(50 << 20);
    Child.run(Map.of(), "tar", "-C", folder, "-xf", archive).success();

    Path report = folder.resolve("report.md");
    Child.run(Map.of("JAVA_HOME", "/nowhere"), folder.resolve("cortado-gpu-check/run"), report)
        .success();
    assertThat(report)
        .content()
        .contains(Fixtures.cases().size() + " passed, 0 failed", "passed: loss", "no timings")
        .endsWith("All checks passed on the stand-in.\n");

    assertThat(
            Child.run(Child.withoutCuda(), folder.resolve("cortado-gpu-check/run"), report)
                .status())
        .isEqualTo(1);
    assertThat(report).content().contains("FAILED: Device");
  }
}
