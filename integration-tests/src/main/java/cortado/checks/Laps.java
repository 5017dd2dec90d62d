package cortado.checks;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import cortado.kernels.Device;
import cortado.kernels.registry.Devices;
import cortado.runtime.cli.Stopwatch;
import cortado.runtime.cli.Workload;
import cortado.runtime.format.safetensors.Safetensors;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.FloatBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/**
 * Cortado's side of bench/compare.py. It times what {@code cortado time} does, but stays warm
 * between short laps, so that its peers can run in between. Each line of input is a net to open, or
 * a number of steps to time.
 */
final class Laps {
  private Laps() {}

  public static void main(String[] arguments) throws IOException {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var json = new ObjectMapper();
    try (Device device = Devices.openExactly(arguments[0], 0)) {
      System.out.println(device.description());
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        JsonNode wanted = json.readTree(line);
        Workload work =
            Workload.read(
                    Path.of(wanted.path("net").asText()),
                    wanted.path("train").asBoolean(),
                    wanted.path("batch").asInt(),
                    wanted.path("tokens").asInt())
                .withPrecision(wanted.path("precision").asText());
        try (var stopwatch = Stopwatch.open(work, device, wanted.path("threads").asInt())) {
          if (wanted.hasNonNull("inputs")) {
            Safetensors.read(Path.of(wanted.path("inputs").asText()))
                .forEach(
                    (name, blob) ->
                        stopwatch.load(name, blob.shape(), FloatBuffer.wrap(blob.values())));
          }
          for (int steps; (steps = Integer.parseInt(input.readLine())) > 0; ) {
            System.out.println(stopwatch.window(steps));
          }
        }
      }
    }
  }
}
