package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.fromonnx.Term.Constant;
import cortado.runtime.format.caffe.fromonnx.Term.Flow;
import cortado.runtime.format.onnx.file.ElementType;
import java.util.List;

/** Imports the operators with weights, apart from convolutions. */
final class WeightedLayers {
  private WeightedLayers() {}

  static Flow gemm(NodeConversion c) {
    NodeConversion.require(
        c.integer("transA", 0) == 0 && c.flow(0).shape().rank() == 2,
        "it has transA, or its first input is no matrix; expected a matrix of rows");
    float alpha = c.number("alpha", 1);
    float beta = c.number("beta", 1);
    Constant given = c.integer("transB", 0) == 0 ? c.constant(1).transposed() : c.constant(1);
    NodeConversion.require(
        given.shape().rank() == 2,
        "its weights have shape " + given.shape() + "; expected a matrix");
    Constant weights = alpha == 1 ? given : given.map(value -> alpha * value);
    if (!c.has(2)) {
      return dense(c, List.of(weights));
    }
    int outputs = weights.shape().dim(0);
    return dense(
        c,
        List.of(
            weights,
            c.constant(2)
                .expanded(c.constants.reserved(Shape.of(1, outputs)))
                .reshaped(Shape.of(outputs))
                .map(value -> beta * value)));
  }

  static Flow matMul(NodeConversion c) {
    return dense(c, List.of(c.constant(1).transposed()));
  }

  /**
   * Caffe keeps decayed sums and their weight. Sums that have reached their steady weight, 1 / (1 -
   * momentum), go on exactly as PyTorch's moving averages do.
   */
  static Flow batchNorm(NodeConversion c) {
    float momentum = c.number("momentum", 0.9f);
    double weight = momentum > 0 && momentum < 1 ? 1 / (1.0 - momentum) : 1;
    c.ignore("spatial");
    // Before operator set 14, only the further outputs show the mode.
    NodeConversion.require(
        c.integer("training_mode", 0) == 0
            && c.node.getOutputList().stream().skip(1).allMatch(String::isEmpty),
        NodeConversion.IN_TRAINING_MODE);
    Flow normalised =
        c.layer(
            "BatchNorm",
            l ->
                l.getBatchNormParamBuilder()
                    .setEps(c.number("epsilon", 1e-5f))
                    .setMovingAverageFraction(momentum),
            List.of(
                c.constant(3).map(mean -> mean * weight),
                c.constant(4).map(variance -> variance * weight),
                Constant.of(Shape.of(1), ElementType.FLOAT, i -> weight)),
            c.flow(0));
    return c.layer(
        "Scale",
        l -> l.getScaleParamBuilder().setBiasTerm(true),
        List.of(c.constant(1), c.constant(2)),
        normalised);
  }

  static Flow prelu(NodeConversion c) {
    Shape x = c.flow(0).shape();
    Constant slopes = c.constant(1);
    int count = slopes.shape().count();
    NodeConversion.require(
        x.rank() > 1
            && Term.padded(slopes.shape(), x.rank()).equals(Shape.ones(x.rank()).with(1, count)),
        "it has slopes of shape "
            + slopes.shape()
            + " for "
            + x
            + "; expected one, or one for each channel");
    return c.layer(
        "PReLU",
        l -> l.getPreluParamBuilder().setChannelShared(count == 1),
        List.of(slopes.reshaped(count == 1 ? Shape.SCALAR : Shape.of(count))),
        c.flow(0));
  }

  static Flow embedding(NodeConversion c) {
    Constant table = c.constant(0);
    NodeConversion.require(
        c.integer("axis", 0) == 0 && table.shape().rank() == 2,
        "it picks from a constant of shape " + table.shape() + "; expected rows of a matrix");
    return c.layer(
        "Embed",
        l ->
            l.getEmbedParamBuilder()
                .setInputDim(table.shape().dim(0))
                .setNumOutput(table.shape().dim(1))
                .setBiasTerm(false),
        List.of(table),
        c.flow(1));
  }

  private static Flow dense(NodeConversion c, List<Constant> weights) {
    Flow x = c.flow(0);
    return c.layer(
        "InnerProduct",
        l ->
            l.getInnerProductParamBuilder()
                .setNumOutput(weights.get(0).shape().dim(0))
                .setBiasTerm(weights.size() > 1)
                .setAxis(x.shape().rank() - 1),
        weights,
        x);
  }
}
