package cortado.checks.caffe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.checks.support.Fixtures;
import cortado.kernels.Device;
import cortado.kernels.Shape;
import cortado.kernels.TestDevices;
import cortado.runtime.Blob;
import cortado.runtime.cli.CaseRun;
import cortado.runtime.format.safetensors.Safetensors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Runs the cases in {@code conformance/cases} on every backend. */
class ConformanceTest {
  static Stream<Arguments> cases() {
    List<String> names =
        Fixtures.cases().stream().map(folder -> folder.getFileName().toString()).toList();
    return TestDevices.names().stream()
        .flatMap(device -> names.stream().map(name -> Arguments.of(device, name)));
  }

  @ParameterizedTest(name = "{1} on {0}")
  @MethodSource("cases")
  void givesCaffesNumbers(String device, String name) throws IOException {
    check(device, Fixtures.CASES.resolve(name));
  }

  /** With an allocation for each buffer, the stand-in sees an overrun of any of them. */
  @ParameterizedTest(name = "{1} on {0}")
  @MethodSource("cases")
  void givesThemWithoutBufferReuse(String device, String name) throws IOException {
    System.setProperty("cortado.reuseBuffers", "false");
    try {
      check(device, Fixtures.CASES.resolve(name));
    } finally {
      System.clearProperty("cortado.reuseBuffers");
    }
  }

  static void check(String name, Path folder) throws IOException {
    JsonNode settings = new ObjectMapper().readTree(folder.resolve("case.json").toFile());
    Map<String, Blob> expected = Safetensors.read(folder.resolve("expected.safetensors"));
    try (Device device = TestDevices.open(name)) {
      Map<String, Blob> got = CaseRun.of(folder, device);
      assertThat(got.keySet()).containsAll(expected.keySet());
      expected.forEach(
          (key, want) -> {
            Blob have = got.get(key);
            assertThat(comparable(have.shape())).as(key).isEqualTo(comparable(want.shape()));
            for (int i = 0; i < want.values().length; i++) {
              double limit =
                  settings.get("atol").asDouble()
                      + settings.get("rtol").asDouble() * Math.abs(want.values()[i]);
              assertThat((double) have.values()[i])
                  .as("%s[%d]", key, i)
                  .isCloseTo(want.values()[i], within(limit));
            }
          });
    }
  }

  private static Shape comparable(Shape shape) {
    return shape.rank() == 0 ? Shape.of(1) : shape;
  }
}
