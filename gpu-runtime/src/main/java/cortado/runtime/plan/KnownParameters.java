package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.Node;
import cortado.runtime.layout.GradientLayout;
import cortado.runtime.layout.Parameter;
import cortado.runtime.layout.ParameterTable;
import java.util.Map;
import java.util.OptionalInt;

/** Finds the parameters of a plan for the given inputs where a blueprint has laid them out. */
record KnownParameters(ParameterTable table, GradientLayout gradient, Map<String, Shape> inputs)
    implements Planner.Parameters {
  @Override
  public Parameter declare(
      Node node, int index, Shape shape, Initializer initializer, boolean learned) {
    Parameter parameter = requireNonNull(table.layers().get(node.name())).get(index);
    if (!parameter.shape().equals(shape)) {
      throw new IllegalArgumentException(
          "inputs of shapes %s would give parameter %d the shape %s; expected %s"
              .formatted(inputs, index, shape, parameter.shape()));
    }
    return parameter;
  }

  @Override
  public OptionalInt gradientAt(Parameter parameter) {
    return gradient.isFlat(parameter)
        ? OptionalInt.of(gradient.placeOf(parameter))
        : OptionalInt.empty();
  }
}
