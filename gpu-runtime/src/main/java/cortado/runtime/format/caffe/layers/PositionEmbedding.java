package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.PositionEmbeddingParameter;
import cortado.runtime.graph.Packing;
import cortado.runtime.nn.Segments;
import cortado.runtime.nn.Sinusoids;

/** Adds to each token a vector for its place in its row: a learned one, or {@link Sinusoids}. */
final class PositionEmbedding implements LayerType {
  private static final float DEVIATION = 0.1f;

  @Override
  public void apply(CaffeContext context) {
    PositionEmbeddingParameter p = context.options().getPositionEmbeddingParam();
    Packing packing = context.packing();
    Value x = context.tokenVectors();
    Value table;
    if (p.hasMaxLength()) {
      int limit = context.atLeast(1, "max_length", p.getMaxLength());
      context.require(
          packing.longest() <= limit,
          "it has learned positions for %d tokens; expected no longer row".formatted(limit));
      table = context.parameter(Shape.of(limit, x.dim(1)), Fillers.gaussian(DEVIATION));
    } else {
      table = context.literal(Sinusoids.table(Math.max(packing.longest(), 1), x.dim(1)));
    }
    context.top(
        0, x.plus(Matrices.rows(table, Segments.positions(packing.offsets(), x.dim(0)), null)));
  }
}
