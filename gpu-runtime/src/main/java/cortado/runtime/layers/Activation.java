package cortado.runtime.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import cortado.runtime.spec.schema.Caffe.ReLUParameter;
import cortado.runtime.spec.schema.Caffe.SigmoidParameter;
import cortado.runtime.spec.schema.Caffe.TanHParameter;

/** The layers that apply one function to each element and have no parameters. */
enum Activation implements Layer {
  RELU,
  SIGMOID,
  TANH;

  @Override
  public boolean asksForOwnKernels(LayerParameter layer) {
    return layer.getReluParam().getEngine() == ReLUParameter.Engine.CAFFE
        || layer.getSigmoidParam().getEngine() == SigmoidParameter.Engine.CAFFE
        || layer.getTanhParam().getEngine() == TanHParameter.Engine.CAFFE;
  }

  @Override
  public void apply(Site site) {
    float slope = site.options().getReluParam().getNegativeSlope();
    site.top(
        0,
        site.bottom(0)
            .map(
                switch (this) {
                  case RELU ->
                      slope == 0
                          ? UnaryFunction.Kind.RELU.of()
                          : UnaryFunction.Kind.LEAKY_RELU.of(slope);
                  case SIGMOID -> UnaryFunction.Kind.SIGMOID.of();
                  case TANH -> UnaryFunction.Kind.TANH.of();
                }));
  }
}
