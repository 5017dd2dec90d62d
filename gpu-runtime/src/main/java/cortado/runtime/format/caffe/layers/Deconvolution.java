package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ConvolutionParameter;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.nn.Convolutions;

/**
 * A convolution with its two passes swapped, so with weights [inputs, outputs / group, kernel...].
 * All bottoms share them.
 */
final class Deconvolution implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.atLeast(1);
  }

  @Override
  public Arity tops(int bottoms) {
    return Arity.exactly(bottoms);
  }

  @Override
  public boolean asksForOwnKernels(LayerParameter layer) {
    return new Convolution().asksForOwnKernels(layer);
  }

  @Override
  public void apply(CaffeContext context) {
    ConvolutionParameter p = context.options().getConvolutionParam();
    ConvolutionGeometry geometry = ConvolutionGeometry.of(context);
    Shape input = context.bottom(0).shape();
    int inputs = input.dim(geometry.axis());
    int outputs = context.atLeast(1, "num_output", p.getNumOutput());
    geometry.perGroup(context, "the bottom's channel count", inputs);
    Shape output = geometry.top(input, outputs, geometry.inputs(context, input));
    Shape weights =
        Shape.of(inputs, geometry.perGroup(context, "num_output", outputs))
            .concat(geometry.kernel());
    Value w = context.parameter(weights, p.getWeightFiller()).reshape(geometry.fiveAxes(weights));
    Value bias = p.getBiasTerm() ? context.parameter(Shape.of(outputs), p.getBiasFiller()) : null;
    for (int i = 0; i < context.bottoms(); i++) {
      Value x = geometry.images(context.bottom(i), context.imageLayout());
      Value y =
          Convolutions.transposed(
              geometry.filter(),
              x,
              w.in(context.filterLayout()),
              geometry.fiveAxes(output),
              context.imageLayout());
      context.top(
          i, (bias == null ? y : y.plus(bias.reshape(1, outputs, 1, 1, 1))).reshape(output));
    }
  }
}
