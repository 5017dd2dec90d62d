package cortado.kernels.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.TestDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a user is told when the cuda device cannot be had, and what auto does then. */
@Timeout(120)
class OpeningTest {
  @TempDir Path folder;

  @Test
  void withoutTheDriverItNamesLibcuda() throws Exception {
    TestDevices.requireUsable("cuda");
    String output = CudaScenario.run(folder, Map.of("LD_LIBRARY_PATH", folder.toString()), "open");
    Assumptions.assumeFalse(
        output.contains("opened") || output.contains("libcudnn") || output.contains("nvidia-smi"),
        "this host has NVIDIA's driver in a system folder");
    assertRefused(output, "libcuda.so.1 cannot be loaded; install NVIDIA's driver");
  }

  @Test
  void withoutCudnnItNamesLibcudnn() throws Exception {
    StandIn.require();
    Files.copy(StandIn.LIBRARIES.resolve("libcuda.so.1"), folder.resolve("libcuda.so.1"));
    String output = CudaScenario.run(folder, Map.of("LD_LIBRARY_PATH", folder.toString()), "open");
    Assumptions.assumeFalse(
        output.contains("opened") || output.contains("cannot start"),
        "this host has cuDNN in a system folder");
    assertRefused(output, "libcudnn.so.9 cannot be loaded");
    assertThat(output).contains("LD_LIBRARY_PATH");
  }

  @Test
  void withoutAGpuItSaysSo() throws Exception {
    TestDevices.requireUsable("cuda");
    String output = CudaScenario.run(folder, Map.of("CUDA_VISIBLE_DEVICES", ""), "open");
    assertRefused(output, "NVIDIA's driver finds no GPU");
  }

  @Test
  void anOldGpuIsRefused() throws Exception {
    StandIn.require();
    String output = CudaScenario.run(folder, Map.of("STAND_IN_CAPABILITY", "70"), "open");
    assertRefused(output, "GPU 0 (host stand-in) has compute capability 7.0, but 7.5 is needed");
  }

  @Test
  void aGpuWithoutBfloat16ComputesInFloats() throws Exception {
    StandIn.require();
    assertThat(CudaScenario.run(folder, Map.of("STAND_IN_CAPABILITY", "75"), "attend"))
        .contains("agrees in floats");
  }

  @Test
  void anotherPlatformIsRefused() throws Exception {
    assertThat(CudaScenario.run(folder, Map.of(), "open-on", "os.arch", "aarch64"))
        .contains("first failed: the cuda device needs Linux on x86-64", "aarch64");
  }

  @Test
  void autoTakesAUsableGpuAndLeavesNoFiles() throws Exception {
    TestDevices.requireUsable("cuda");
    assertThat(CudaScenario.run(folder, Map.of(), "open")).contains("second opened", "auto: cuda");
    assertNothingUnpacked();
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 99})
  void aGpuNumberMustBeInRange(int number) {
    TestDevices.requireUsable("cuda");
    assertThatThrownBy(() -> CudaDevice.open(number))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("there is no GPU " + number);
  }

  @Test
  void theDescriptionHasTheGpuAndItsLibraries() {
    try (Device device = TestDevices.open("cuda")) {
      assertThat(device.name()).isEqualTo("cuda");
      assertThat(device.description())
          .matches(".+ \\(GPU 0, \\d+ MiB\\), driver for CUDA \\d+\\.\\d+, cuDNN 9\\.\\d+\\.\\d+");
    }
  }

  private void assertRefused(String output, String reason) throws IOException {
    assertThat(output).contains("first failed: " + reason, "second failed: " + reason, "auto: cpu");
    assertNothingUnpacked();
  }

  private void assertNothingUnpacked() throws IOException {
    try (Stream<Path> files = Files.list(folder.resolve("tmp"))) {
      assertThat(files.map(file -> file.getFileName().toString()))
          .noneMatch(name -> name.matches("(?i).*jcud.*"));
    }
  }
}
