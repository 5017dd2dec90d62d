package cortado.runtime.plan;

import static cortado.runtime.layout.Parameter.ALIGNMENT;

import cortado.kernels.Shape;
import cortado.runtime.graph.Graph;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Node;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.ParameterTable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Lays parameters out as the layers declare them, and joins those that share a name. */
final class ParameterTableBuilder {
  private final Graph graph;
  private final Map<String, List<Parameter>> layers = new LinkedHashMap<>();
  private final Map<String, Parameter> shared = new HashMap<>();
  private long size;

  ParameterTableBuilder(Graph graph) {
    this.graph = graph;
  }

  /** Throws {@link IllegalArgumentException} if the declaration clashes with an earlier one. */
  Parameter declare(Node node, int index, Shape shape, Initializer initializer, boolean learned) {
    List<Parameter> own = layers.computeIfAbsent(node.name(), unused -> new ArrayList<>());
    if (own.size() != index) {
      throw new IllegalArgumentException(
          "an earlier layer with parameters has the same name; expected a name of its own, because"
              + " weights are saved by it");
    }
    if (shape.count() == 0) {
      throw new IllegalArgumentException(
          "parameter " + index + " would have shape " + shape + "; expected at least one value");
    }
    List<ParameterOptions> given = node.layer().parameters();
    ParameterOptions spec = index < given.size() ? given.get(index) : ParameterOptions.DEFAULT;
    Parameter first = shared.get(spec.sharedName());
    Parameter parameter;
    if (first == null) {
      initializer.check(shape);
      parameter =
          new Parameter(
              node.name() + "/" + index,
              shape,
              reserve(shape),
              learned && !isFrozen(node, spec)
                  ? node.rateFactor() * factor(spec, "lr_mult", ParameterOptions::rateFactor)
                  : 0,
              factor(spec, "decay_mult", ParameterOptions::decayFactor),
              initializer);
      if (!spec.sharedName().isEmpty()) {
        shared.put(spec.sharedName(), parameter);
      }
    } else if (spec.anyShape()
        ? shape.count() == first.shape().count()
        : shape.equals(first.shape())) {
      parameter =
          new Parameter(
              first.owner(),
              shape,
              first.offset(),
              first.rateFactor(),
              first.decayFactor(),
              first.initializer());
    } else {
      throw new IllegalArgumentException(
          "shared parameter \"%s\" has shape %s here; expected %s, as in %s"
              .formatted(spec.sharedName(), shape, first.shape(), first.owner()));
    }
    own.add(parameter);
    return parameter;
  }

  ParameterTable table() {
    return new ParameterTable(layers, (int) size);
  }

  private int reserve(Shape shape) {
    long offset = size;
    size = (size + shape.count() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (size > Integer.MAX_VALUE - ALIGNMENT) {
      throw new IllegalArgumentException(
          "the parameters so far hold " + size + " values; a net holds under 2^31");
    }
    return (int) offset;
  }

  /** Freezing one of the layers that share a parameter freezes it for all. */
  private boolean isFrozen(Node node, ParameterOptions spec) {
    return node.frozen()
        || (!spec.sharedName().isEmpty()
            && graph.nodes().stream()
                .filter(Node::frozen)
                .flatMap(other -> other.layer().parameters().stream())
                .anyMatch(other -> other.sharedName().equals(spec.sharedName())));
  }

  /** Any of the layers that share a parameter may give its factor, but they have to agree. */
  private float factor(
      ParameterOptions spec, String option, Function<ParameterOptions, @Nullable Float> get) {
    Stream<ParameterOptions> sharers =
        spec.sharedName().isEmpty()
            ? Stream.of(spec)
            : graph.nodes().stream()
                .flatMap(node -> node.layer().parameters().stream())
                .filter(other -> other.sharedName().equals(spec.sharedName()));
    List<Float> given = sharers.map(get).filter(Objects::nonNull).distinct().toList();
    if (given.size() > 1) {
      throw new IllegalArgumentException(
          "shared parameter \""
              + spec.sharedName()
              + "\" has the "
              + option
              + " values "
              + given
              + "; expected one");
    }
    return given.isEmpty() ? 1 : given.get(0);
  }
}
