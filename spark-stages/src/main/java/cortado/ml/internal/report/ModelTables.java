package cortado.ml.internal.report;

import cortado.runtime.Blob;
import cortado.runtime.graph.Edge;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.Phase;
import cortado.runtime.graph.TrainedNet;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.Params;

/** A fit's net and settings, as text. */
public record ModelTables(
    List<Map<String, Object>> layers,
    long parameters,
    List<Map<String, Object>> set,
    List<Map<String, Object>> defaults)
    implements Serializable {
  /** A longer table starts folded. */
  private static final int MAX_OPEN_LAYERS = 30;

  private static final int MAX_TEXT = 300;
  private static final Pattern SECRET = Pattern.compile("(?i)secret|password|credential|token$");

  public static ModelTables of(TrainedNet net, Params stage) {
    return new ModelTables(
        net.spec().graph(Phase.TRAIN).nodes().stream().map(node -> layer(node, net)).toList(),
        net.weights().tensors().values().stream().mapToLong(Blob::count).sum(),
        settings(stage, true),
        settings(stage, false));
  }

  public Map<String, Object> values() {
    return Map.of(
        "layers", layers,
        "extent",
            Texts.format("%,d layers, ", layers.size()) + Texts.format("%,d weights", parameters),
        "open", layers.size() <= MAX_OPEN_LAYERS,
        "set", set,
        "defaults", defaults);
  }

  private static Map<String, Object> layer(Node node, TrainedNet net) {
    long weights =
        net.weights().layers().getOrDefault(node.name(), List.of()).stream()
            .mapToLong(Blob::count)
            .sum();
    return Map.of(
        "name", node.name(),
        "type", node.layer().type(),
        "reads", names(node.inputs()),
        "gives", names(node.outputs()),
        "weights", weights == 0 ? "" : Texts.format("%,d", weights));
  }

  private static String names(List<Edge> edges) {
    return StringUtils.abbreviate(
        edges.stream().map(Edge::name).collect(Collectors.joining(", ")), MAX_TEXT);
  }

  /** Returns the Params that are set, or else the defaults, with any secrets hidden. */
  public static List<Map<String, Object>> settings(Params stage, boolean set) {
    return Stream.of(stage.params())
        .filter(param -> stage.isDefined(param) && stage.isSet(param) == set)
        .filter(param -> set || !text(stage, param).isEmpty())
        .map(param -> Texts.pair(param.name(), text(stage, param)))
        .toList();
  }

  private static String text(Params stage, Param<?> param) {
    // Two pairs of brackets come off an array, and one off any other value.
    Object value = stage.getOrDefault(param);
    String listed = Arrays.deepToString(new Object[] {value});
    int brackets = value.getClass().isArray() ? 2 : 1;
    String text = listed.substring(brackets, listed.length() - brackets);
    if (text.isEmpty()) {
      return text;
    }
    if (param.name().equals("net")) {
      return "(see the net)";
    }
    return SECRET.matcher(param.name()).find()
        ? "***"
        : StringUtils.abbreviate(Texts.withoutSecrets(text), MAX_TEXT);
  }
}
