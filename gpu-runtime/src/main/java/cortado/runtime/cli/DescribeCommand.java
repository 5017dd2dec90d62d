package cortado.runtime.cli;

import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import cortado.kernels.Layout;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Phase;
import cortado.runtime.layout.Parameter;
import cortado.runtime.plan.Blueprint;
import cortado.runtime.plan.Goal;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "describe",
    description = "Show a net's layers, shapes, FLOPs and memory in the test phase.")
final class DescribeCommand extends Subcommand {
  private static final double MIB = 1 << 20;

  @Mixin NetOptions net = new NetOptions();

  @Option(names = "--json", description = "Print JSON.")
  boolean json;

  @Override
  public Integer call() {
    NetSpec spec = net.read().net().spec();
    Graph graph = spec.graph(Phase.TEST);
    List<Edge> tops = graph.nodes().stream().flatMap(node -> node.outputs().stream()).toList();
    var whole = new Blueprint(graph, Goal.inference(tops));
    Map<String, Long> flops = whole.costs(Layout.ROW_MAJOR).flops();
    ObjectNode result = new ObjectMapper().createObjectNode();
    result.put("parameters", count(whole.parameters().distinct()));
    result.put("flops", flops.values().stream().mapToLong(each -> each).sum());
    result.put(
        "inference_bytes",
        new Blueprint(graph, Goal.inference(graph.predictions()))
            .costs(Layout.CHANNELS_LAST)
            .activationBytes());
    Graph train = spec.graph(Phase.TRAIN);
    if (!train.losses().isEmpty()) {
      result.put(
          "training_bytes",
          new Blueprint(train, Goal.training(List.of()))
              .costs(Layout.CHANNELS_LAST)
              .activationBytes());
    }
    ObjectNode blobs = result.putObject("blobs");
    graph
        .blobs()
        .forEach(
            (name, edge) ->
                IntStream.of(whole.shape(edge).dims()).forEach(blobs.putArray(name)::add));
    ArrayNode layers = result.putArray("layers");
    for (Node node : graph.nodes()) {
      // Names may repeat, but only one layer of a name has parameters, and so FLOPs.
      List<Parameter> parameters = whole.parameters(node);
      layers
          .addObject()
          .put("name", node.name())
          .put("type", node.layer().type())
          .put(
              "tops",
              node.outputs().stream()
                  .map(top -> top.name() + " " + whole.shape(top))
                  .collect(joining(", ")))
          .put("parameters", count(parameters))
          .put("flops", parameters.isEmpty() ? 0 : flops.getOrDefault(node.name(), 0L));
    }
    if (json) {
      out().println(result);
    } else {
      print(result);
    }
    return 0;
  }

  private void print(JsonNode result) {
    JsonNode layers = result.path("layers");
    String columns =
        Stream.of("name", "type", "tops")
            .map(
                key ->
                    "%-"
                        + layers.findValuesAsText(key).stream()
                            .mapToInt(text -> Math.max(text.length(), 5))
                            .max()
                            .orElse(5)
                        + "s  ")
            .collect(joining());
    printf(columns + "%12s %16s%n", "layer", "type", "tops", "parameters", "FLOPs");
    for (JsonNode layer : layers) {
      printf(
          columns + "%,12d %,16d%n",
          layer.path("name").asText(),
          layer.path("type").asText(),
          layer.path("tops").asText(),
          layer.path("parameters").asLong(),
          layer.path("flops").asLong());
    }
    long parameters = result.path("parameters").asLong();
    printf(
        "%n%,d parameters (%.1f MiB); %,d FLOPs in the matrix products of a forward pass%n",
        parameters, Float.BYTES * parameters / MIB, result.path("flops").asLong());
    printf("activations: %.1f MiB for inference", result.path("inference_bytes").asLong() / MIB);
    printf(
        result.has("training_bytes") ? ", %.1f MiB for training%n" : "%n",
        result.path("training_bytes").asLong() / MIB);
  }

  private static long count(List<Parameter> parameters) {
    return parameters.stream().mapToLong(p -> p.shape().count()).sum();
  }
}
