package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ConvolutionParameter;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Affine;
import cortado.runtime.nn.Convolutions;

/** Cross-correlation with weights [outputs, inputs / group, kernel...]. All bottoms share them. */
final class Convolution implements LayerType {
  @Override
  public Role role() {
    return Role.CONVOLUTION;
  }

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
    return layer.getConvolutionParam().getEngine() == ConvolutionParameter.Engine.CAFFE;
  }

  @Override
  public void apply(CaffeContext context) {
    ConvolutionParameter p = context.options().getConvolutionParam();
    ConvolutionGeometry geometry = ConvolutionGeometry.of(context);
    Shape input = context.bottom(0).shape();
    int outputs = context.atLeast(1, "num_output", p.getNumOutput());
    geometry.perGroup(context, "num_output", outputs);
    int inputs =
        geometry.perGroup(context, "the bottom's channel count", input.dim(geometry.axis()));
    Shape output = geometry.top(input, outputs, geometry.outputs(context, input));
    Shape weights = Shape.of(outputs, inputs).concat(geometry.kernel());
    Value w = context.parameter(weights, p.getWeightFiller()).reshape(geometry.fiveAxes(weights));
    Value bias = p.getBiasTerm() ? context.parameter(Shape.of(outputs), p.getBiasFiller()) : null;
    for (int i = 0; i < context.bottoms(); i++) {
      Value x = geometry.images(context.bottom(i), context.imageLayout());
      Affine.Linear convolve =
          (filters, offsets) ->
              Convolutions.convolve(
                      geometry.filter(),
                      x,
                      filters.in(context.filterLayout()),
                      offsets,
                      geometry.fiveAxes(output),
                      context.imageLayout())
                  .reshape(output);
      context.top(i, convolve.with(w, bias));
      if (i == 0 && geometry.axis() == 1) {
        context.offer(Affine.folding(convolve, w, 0, bias));
      }
    }
  }
}
