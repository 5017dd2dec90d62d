package cortado.runtime.format.caffe.layers;

import cortado.kernels.UnaryFunction;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.ReLUParameter;
import cortado.runtime.format.schema.Caffe.SigmoidParameter;
import cortado.runtime.format.schema.Caffe.TanHParameter;
import cortado.runtime.graph.Role;

/** The layers that apply one function to each element and have no parameters. */
enum Activation implements LayerType {
  ABS_VAL,
  BNLL,
  ELU,
  GELU,
  RELU,
  SIGMOID,
  TANH,
  THRESHOLD;

  @Override
  public Role role() {
    return this == SIGMOID ? Role.SIGMOID : this == THRESHOLD ? Role.DECISION : Role.OTHER;
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return this != THRESHOLD;
  }

  @Override
  public boolean asksForOwnKernels(LayerParameter layer) {
    return layer.getReluParam().getEngine() == ReLUParameter.Engine.CAFFE
        || layer.getSigmoidParam().getEngine() == SigmoidParameter.Engine.CAFFE
        || layer.getTanhParam().getEngine() == TanHParameter.Engine.CAFFE;
  }

  @Override
  public void apply(CaffeContext context) {
    context.top(0, context.bottom(0).map(function(context.options())));
  }

  boolean rectifies() {
    return this == ELU || this == GELU || this == RELU;
  }

  private UnaryFunction function(LayerParameter layer) {
    float slope = layer.getReluParam().getNegativeSlope();
    return switch (this) {
      case ABS_VAL -> UnaryFunction.Kind.ABS.of();
      case BNLL -> UnaryFunction.Kind.SOFTPLUS.of();
      case ELU -> UnaryFunction.Kind.ELU.of(layer.getEluParam().getAlpha());
      case GELU -> UnaryFunction.Kind.GELU.of();
      case RELU ->
          slope == 0 ? UnaryFunction.Kind.RELU.of() : UnaryFunction.Kind.LEAKY_RELU.of(slope);
      case SIGMOID -> UnaryFunction.Kind.SIGMOID.of();
      case TANH -> UnaryFunction.Kind.TANH.of();
      case THRESHOLD -> UnaryFunction.Kind.STEP.of(layer.getThresholdParam().getThreshold(), 1);
    };
  }
}
