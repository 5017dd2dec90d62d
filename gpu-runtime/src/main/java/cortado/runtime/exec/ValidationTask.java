package cortado.runtime.exec;

import cortado.runtime.Blob;
import cortado.runtime.FloatSource;
import cortado.runtime.graph.NetSpec;
import cortado.runtime.graph.TrainedNet;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.ParameterTable;
import cortado.runtime.plan.Blueprint;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The test phase of a net that is being trained, with its losses.
 *
 * @param trained the layout of the train phase's flat weights
 * @param places where those have each of the test phase's parameters, by its own offset
 * @param rest the other parameters, likewise
 */
public record ValidationTask(
    Blueprint blueprint,
    ParameterTable trained,
    Map<Integer, Integer> places,
    Map<Integer, Blob> rest)
    implements Serializable {
  /** Refuses a test phase for which {@code start}, the net as the fit begins, lacks weights. */
  public static ValidationTask of(Blueprint blueprint, Blueprint training, TrainedNet start) {
    FloatSource first = ScoringTask.of(blueprint, start.weights()).weights();
    Map<Object, Integer> known = offsets(training.parameters(), start.spec());
    Map<Integer, Integer> places = new HashMap<>();
    offsets(blueprint.parameters(), start.spec())
        .forEach(
            (name, offset) -> {
              if (known.containsKey(name)) {
                places.put(offset, known.get(name));
              }
            });
    Map<Integer, Blob> rest = new HashMap<>();
    blueprint.parameters().distinct().stream()
        .filter(p -> !places.containsKey(p.offset()))
        .forEach(p -> rest.put(p.offset(), p.in(first)));
    return new ValidationTask(blueprint, training.parameters(), places, rest);
  }

  /** Returns what scores with the train phase's flat weights. */
  public ScoringTask at(FloatSource flat) {
    trained.requireFinite(flat);
    Map<Integer, FloatSource> parts = new HashMap<>();
    rest.forEach((offset, blob) -> parts.put(offset, FloatSource.of(blob.values())));
    for (Parameter p : blueprint.parameters().distinct()) {
      Integer place = places.get(p.offset());
      if (place != null) {
        parts.put(p.offset(), flat.slice(place, p.shape().count()));
      }
    }
    return ScoringTask.of(blueprint, FloatSource.placed(blueprint.parameters().size(), parts));
  }

  /** Names each parameter by its layer and index, and by any shared name and its size. */
  private static Map<Object, Integer> offsets(ParameterTable table, NetSpec spec) {
    Map<Object, Integer> offsets = new HashMap<>();
    table
        .layers()
        .forEach(
            (layer, parameters) -> {
              for (int i = 0; i < parameters.size(); i++) {
                offsets.put(List.of("layer", layer, i), parameters.get(i).offset());
              }
            });
    for (var layer : spec.parameterOptions()) {
      List<Parameter> parameters = table.layers().getOrDefault(layer.getKey(), List.of());
      for (int i = 0; i < Math.min(parameters.size(), layer.getValue().size()); i++) {
        String name = layer.getValue().get(i).sharedName();
        Parameter p = parameters.get(i);
        if (!name.isEmpty()) {
          offsets.put(List.of("shared", name, p.shape().count()), p.offset());
        }
      }
    }
    return offsets;
  }
}
