package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.EmbedParameter;
import cortado.runtime.graph.Role;

/** Replaces each index with its row of weights [input_dim, num_output], on a new last axis. */
final class Embed implements LayerType {
  @Override
  public Role role() {
    return Role.EMBEDDING;
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return false;
  }

  @Override
  public void apply(CaffeContext context) {
    EmbedParameter p = context.options().getEmbedParam();
    Value w = table(context);
    int inputs = w.dim(0);
    int outputs = w.dim(1);
    Value indices = context.bottom(0);
    Value y = Matrices.rows(w, indices.flat(), context.indexFault("index", inputs));
    if (p.getBiasTerm()) {
      y = y.plus(context.parameter(Shape.of(outputs), p.getBiasFiller()).reshape(1, outputs));
    }
    context.top(0, y.reshape(indices.shape().concat(Shape.of(outputs))));
  }

  /** Declares the weights that {@code embed_param} describes. */
  static Value table(CaffeContext context) {
    EmbedParameter p = context.options().getEmbedParam();
    int inputs = context.atLeast(1, "input_dim", p.getInputDim());
    int outputs = context.atLeast(1, "num_output", p.getNumOutput());
    context.require(inputs <= 1 << 24, "input_dim is " + inputs + "; the limit is 2^24");
    return context.parameter(Shape.of(inputs, outputs), p.getWeightFiller());
  }
}
