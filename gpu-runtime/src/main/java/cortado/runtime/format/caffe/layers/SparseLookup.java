package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ClipParameter;
import java.util.List;

/**
 * Turns the (index, value) pairs of sparse vectors into (row, weight) pairs for an EmbeddingBag.
 * Its parameter has the row and a scale for each index. The scaled value is clipped and may be
 * dropped.
 */
final class SparseLookup implements LayerType {
  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return false;
  }

  @Override
  public void apply(CaffeContext context) {
    Value pairs = context.bottom(0);
    context.require(
        pairs.rank() == 2 && pairs.dim(1) == 2,
        "its bottom has shape " + pairs.shape() + "; expected an index and a value in each token");
    int indices = context.atLeast(1, "input_dim", context.options().getEmbedParam().getInputDim());
    Value table = context.parameter(Shape.of(indices, 2), Fillers.constant(0)).detached();
    List<Value> given = Parts.cutEvenly(pairs, 1, 2);
    List<Value> found =
        Parts.cutEvenly(
            Matrices.rows(table, given.get(0), context.indexFault("index", indices)), 1, 2);
    ClipParameter bounds = context.options().getClipParam();
    Value weights =
        given
            .get(1)
            .times(found.get(1))
            .map(UnaryFunction.Kind.CLIP.of(bounds.getMin(), bounds.getMax()));
    float dropped = context.options().getDropoutParam().getDropoutRatio();
    context.top(0, Parts.join(List.of(found.get(0), context.dropout(weights, dropped)), 1));
  }
}
