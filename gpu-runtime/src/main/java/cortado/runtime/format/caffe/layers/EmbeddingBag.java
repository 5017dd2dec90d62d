package cortado.runtime.format.caffe.layers;

import cortado.kernels.DataType;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.EmbedParameter;
import cortado.runtime.graph.Packing;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Segments;
import java.util.List;

/**
 * The mean or the sum of the table's rows that each row's ids name. An id may have a weight beside
 * it.
 */
final class EmbeddingBag implements LayerType {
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
    Packing packing = context.packing();
    Value tokens = context.bottom(0);
    boolean weighted = context.options().getSequencePoolingParam().getWeighted();
    context.require(
        !weighted
            || (tokens.rank() == 2 && tokens.dim(1) == 2 && tokens.type() == DataType.FLOAT32),
        "it is weighted; expected the pairs that a SparseLookup gives");
    List<Value> pairs = weighted ? Parts.cutEvenly(tokens, 1, 2) : List.of();
    Value ids = pairs.isEmpty() ? tokens : pairs.get(0);
    Segments.Pooling method = SequencePooling.method(context);
    boolean mean = method == Segments.Pooling.MEAN;
    EmbedParameter p = context.options().getEmbedParam();
    context.require(
        mean || method == Segments.Pooling.SUM, "pool is " + method + "; expected MEAN or SUM");
    context.require(
        !(p.hasBiasTerm() && p.getBiasTerm()), "bias_term is true; expected a bag without a bias");
    context.require(
        ids.count() == ids.dim(0),
        "the tokens of bottom \"%s\" have shape %s; expected one id in each"
            .formatted(context.options().getBottom(0), ids.shape().axes(1, ids.rank())));
    Value table = Embed.table(context);
    context.poolsTokens();
    context.top(
        0,
        Segments.bag(
            table,
            ids,
            pairs.isEmpty() ? null : pairs.get(1),
            packing.offsets(),
            mean,
            context.indexFault("index", table.dim(0))));
  }
}
