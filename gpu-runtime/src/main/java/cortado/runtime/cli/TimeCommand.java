package cortado.runtime.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.kernels.Device;
import cortado.runtime.BadInputException;
import cortado.runtime.plan.Blueprint;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "time",
    description =
        "Time a net on random data that stays on the device, as a whole and layer by layer.")
final class TimeCommand extends Subcommand {
  enum Mode {
    TRAIN,
    INFER
  }

  @Mixin NetOptions net = new NetOptions();

  @Option(
      names = "--mode",
      paramLabel = "train|infer",
      description = "A whole training step (default), or a forward pass without the losses.")
  Mode mode = Mode.TRAIN;

  @Option(names = "--threads", paramLabel = "N", description = "CPU threads; all cores by default.")
  int threads = Runtime.getRuntime().availableProcessors();

  @Option(
      names = "--batch",
      paramLabel = "B",
      description = "Rows in a batch; the net's own by default.")
  @Nullable Integer batch;

  @Option(
      names = "--tokens",
      paramLabel = "T",
      description = "Tokens in each row of a text or a packed sequence; 32 by default.")
  int tokens = Workload.TOKENS;

  @Option(
      names = "--seconds",
      paramLabel = "S",
      description = "How long to measure, after warming up as long; 2 by default.")
  double seconds = 2;

  @Option(
      names = "--precision",
      paramLabel = "fp32|tf32|bf16|int8",
      description = "How far the factors of matrix products may be rounded; fp32 by default.")
  String precision = "fp32";

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  @Mixin DeviceOption device = new DeviceOption();

  @Override
  public Integer call() {
    positive("--threads", threads);
    if (!(seconds > 0)) {
      throw new BadInputException("--seconds is " + seconds + "; expected more than 0");
    }
    Workload work =
        Workload.of(
                net.read().net(),
                mode == Mode.TRAIN,
                batch == null ? null : positive("--batch", batch),
                positive("--tokens", tokens))
            .withPrecision(precision);
    Blueprint blueprint = work.blueprint();
    int rows =
        blueprint.inputs().entrySet().stream()
            .filter(input -> input.getValue().rank() > 0)
            .mapToInt(input -> blueprint.rows(input.getKey()))
            .findFirst()
            .orElse(1);
    ObjectNode result = new ObjectMapper().createObjectNode();
    try (Device opened = device.open();
        var stopwatch = Stopwatch.open(work, opened, threads)) {
      double step = stopwatch.secondsPerStep(seconds);
      result
          .put("net", net.net.toString())
          .put("mode", mode.name().toLowerCase(Locale.ROOT))
          .put("device", opened.name())
          .put("hardware", opened.description())
          .put("precision", precision)
          .put("threads", stopwatch.threads())
          .put("batch", rows)
          .put("step_ms", step * 1e3)
          .put("samples_per_s", rows / step);
      ArrayNode layers = result.putArray("layers");
      stopwatch
          .secondsPerLayer(seconds / 4)
          .forEach(
              (name, times) ->
                  layers
                      .addObject()
                      .put("name", name)
                      .put("forward_ms", times.forward * 1e3)
                      .put("backward_ms", times.backward * 1e3));
    }
    if (json) {
      out().println(result);
    } else {
      print(result);
    }
    return 0;
  }

  private void print(JsonNode result) {
    int width =
        result.path("layers").findValuesAsText("name").stream()
                .mapToInt(String::length)
                .max()
                .orElse(0)
            + 5;
    printf("%-" + width + "s %11s %12s%n", "layer", "forward ms", "backward ms");
    for (JsonNode layer : result.path("layers")) {
      printf(
          "%-" + width + "s %11.3f %12.3f%n",
          layer.path("name").asText(),
          layer.path("forward_ms").asDouble(),
          layer.path("backward_ms").asDouble());
    }
    printf(
        "%n%s on %s (%s), %d threads, batch %d%n%.3f ms a step, %,.0f samples/s%n",
        result.path("mode").asText(),
        result.path("device").asText(),
        result.path("hardware").asText(),
        result.path("threads").asInt(),
        result.path("batch").asInt(),
        result.path("step_ms").asDouble(),
        result.path("samples_per_s").asDouble());
  }
}
