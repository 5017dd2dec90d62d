package cortado.runtime.format.onnx;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.BatchNormalization;
import java.util.List;

/**
 * The first of the two layers of a BatchNormalization, which normalises and can train. The second
 * scales and shifts.
 *
 * @param isFrozen whether it normalises by its stored statistics in training too
 */
public record BatchNormStatistics(Dataflow flow, OnnxNode node, boolean isFrozen) implements Layer {
  public static final int MEAN = 3;
  public static final int VARIANCE = 4;

  /** Whether a node is a BatchNormalization whose statistics are parameters. */
  static boolean areKeptBy(Dataflow flow, OnnxNode node) {
    return flow.stored(node, MEAN)
        .filter(mean -> ParameterKind.of(mean) == ParameterKind.STATISTIC)
        .isPresent();
  }

  /** Returns the name of this layer, which the node's description holds. */
  public static String layerName(OnnxNode node) {
    return node.getDescription();
  }

  /** Returns the layer's parameters for a node's mean and variance. */
  public static List<Blob> sums(OnnxNode node, Blob mean, Blob variance) {
    float momentum = momentum(node);
    double weight = momentum > 0 && momentum < 1 ? 1 / (1.0 - momentum) : 1;
    return BatchNormalization.sums(mean, variance, weight);
  }

  private static float momentum(OnnxNode node) {
    return Nodes.attribute(node, "momentum").map(OnnxAttribute::getNumber).orElse(0.9f);
  }

  private float epsilon() {
    return Nodes.attribute(node, "epsilon").map(OnnxAttribute::getNumber).orElse(1e-5f);
  }

  @Override
  public String type() {
    return "BatchNorm";
  }

  @Override
  public String definition() {
    return "name: \"%s\" type: \"%s\" epsilon: %s momentum: %s frozen: %s"
        .formatted(layerName(node), type(), epsilon(), momentum(node), isFrozen);
  }

  @Override
  public Role role() {
    return Role.BATCH_NORM;
  }

  @Override
  public Layer frozen() {
    return new BatchNormStatistics(flow, node, true);
  }

  @Override
  public void apply(LayerContext context) {
    context.output(
        0,
        BatchNormalization.of(
            context, context.input(0), epsilon(), momentum(node), isFrozen || !context.training()));
  }

  /** Plans the second layer. */
  static Operand scaled(LayerContext context, GraphValues values, OnnxNode node) {
    Value x = context.input(0);
    Value scale = values.get(node.getInput(1)).on(context.tape()).value().flat();
    Value shift = values.get(node.getInput(2)).on(context.tape()).value().flat();
    Shape spread = Shape.ones(x.rank()).with(1, x.dim(1));
    Value y =
        context
            .rescaled(scale, shift)
            .orElseGet(() -> x.times(scale.reshape(spread)).plus(shift.reshape(spread)));
    return new Operand.Planned(GraphValues.batchOfOne(y), ElementType.FLOAT, true);
  }
}
