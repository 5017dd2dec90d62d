package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.AttentionParameter;
import cortado.runtime.graph.Packing;
import cortado.runtime.nn.Attention;
import java.util.List;

/**
 * Multi-head attention among the tokens of each row. Its parameters and their first values are
 * those of PyTorch's {@code MultiheadAttention}.
 */
final class SelfAttention implements LayerType {
  @Override
  public void apply(CaffeContext context) {
    AttentionParameter p = context.options().getAttentionParam();
    Packing packing = context.packing();
    Value x = context.tokenVectors();
    int heads = context.atLeast(1, "num_heads", p.getNumHeads());
    int width = x.dim(1);
    // Glorot's limit, sqrt(6 / (inputs + outputs)), for three times as many outputs as inputs.
    List<Value> qkv = Parts.cutEvenly(dense(context, x, 3 * width, Math.sqrt(1.5 / width)), 1, 3);
    Value attended =
        Attention.packed(
            qkv.get(0),
            qkv.get(1),
            qkv.get(2),
            packing.offsets(),
            packing.longest(),
            heads,
            p.getCausal());
    context.top(0, dense(context, attended, width, Math.sqrt(1.0 / width)));
  }

  private static Value dense(CaffeContext context, Value x, int outputs, double limit) {
    Value w = context.parameter(Shape.of(outputs, x.dim(1)), Fillers.uniform(limit));
    Value bias = context.parameter(Shape.of(outputs), Fillers.constant(0));
    return Matrices.product(x.in(Layout.ROW_MAJOR), w.permute(1, 0), bias);
  }
}
