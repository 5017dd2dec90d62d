package cortado.checks.gpu;

import static org.assertj.core.api.Assertions.assertThat;

import cortado.checks.support.Child;
import cortado.checks.support.Fixtures;
import cortado.kernels.Device;
import cortado.kernels.TestDevices;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/**
 * Packs the GPU check, and runs it on the stand-in, outside the checkout and with no other Java.
 */
@Tag("cluster")
@Tag("slow")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class GpuCheckTest {
  @TempDir static Path parts;
  @TempDir static Path host;

  @BeforeAll
  static void pack() throws Exception {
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
    Path first = parts.resolve("check.tar.xz");
    Child.run(Map.of(), "integration-tests/gpu-check/pack", "--quick", first).success();
    assertThat(parts()).hasSizeGreaterThan(2).allMatch(part -> part.toFile().length() < 50 << 20);
    unpack(first);
    Path java = Files.createDirectory(host.resolve("bin")).resolve("java");
    assertThat(Files.writeString(java, "#!/bin/sh\nexit 127\n").toFile().setExecutable(true))
        .isTrue();
  }

  @Test
  @Order(1)
  void theFirstPartRunsByItselfAndSaysWhatItLeftOut() throws Exception {
    assertThat(run(0, Map.of()))
        .contains(Fixtures.cases().size() + " passed, 0 failed", "passed: loss", "no timings")
        .contains("ATTENTION passed")
        .endsWith("not unpacked: spark cluster uuid. The other checks passed on the stand-in.\n");
    assertThat(run(1, Map.of(), "--steps", "spark")).contains("unpack all the parts");
    assertThat(run(1, Child.withoutCuda())).endsWith("FAILED before a device was found: device\n");
  }

  @Test
  @Order(2)
  void sparkRunsInLocalModeAndNoSpeedIsGiven() throws Exception {
    for (Path part : parts()) {
      if (!part.endsWith("check.tar.xz")) {
        unpack(part);
      }
    }
    assertThat(run(0, Map.of(), "--steps", "spark"))
        .contains(
            "demo passed",
            "transform passed",
            "feeding passed",
            "precision passed",
            "transformers passed")
        .contains("resident: ran; the stand-in gives no timings")
        .doesNotContain("images a second")
        .endsWith("The chosen checks passed on the stand-in.\n");
  }

  @Test
  @Order(3)
  void twoExecutorsShareTheGpuAndOneIsKilled() throws Exception {
    assertThat(run(0, Map.of(), "--steps", "cluster"))
        .contains("sharing passed", "Restarted", "recovery passed", "transform passed")
        .endsWith("The chosen checks passed on the stand-in.\n");
  }

  /** Returns the report of a run that has to end with that status. */
  private static String run(int status, Map<String, String> settings, String... arguments)
      throws Exception {
    Map<String, String> environment = new HashMap<>(settings);
    environment.put("JAVA_HOME", "/nowhere");
    environment.put("PATH", host.resolve("bin") + ":" + System.getenv("PATH"));
    environment.put(
        "CORTADO_JAVA_OPTS",
        TestDevices.QUICK_JVM + " -Dspark.executor.extraJavaOptions=" + TestDevices.QUICK_JVM);
    Path report = host.resolve("report.md");
    Stream<Object> command = Stream.of("env", "-C", host, "cortado-gpu-check/run", report);
    Child child = Child.run(environment, Stream.concat(command, Stream.of(arguments)).toArray());
    assertThat(child.status()).as("%s%s", child.out(), child.err()).isEqualTo(status);
    return Files.readString(report);
  }

  private static List<Path> parts() throws IOException {
    try (Stream<Path> files = Files.list(parts)) {
      return files.toList();
    }
  }

  private static void unpack(Path part) throws Exception {
    Child.run(Map.of(), "tar", "-C", host, "-xf", part).success();
  }
}
