package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ConcatParameter;
import java.util.List;
import java.util.stream.IntStream;

/** Joins its bottoms along one axis. */
final class Concat implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.atLeast(1);
  }

  @Override
  public void apply(CaffeContext context) {
    ConcatParameter p = context.options().getConcatParam();
    int axis =
        context.axis(p.hasAxis(), p.getAxis(), "concat_dim", p.hasConcatDim(), p.getConcatDim());
    Shape first = context.bottom(0).shape();
    List<Value> parts = IntStream.range(0, context.bottoms()).mapToObj(context::bottom).toList();
    for (int i = 1; i < parts.size(); i++) {
      context.requireRank(parts.get(i), Arity.exactly(first.rank()));
      context.requireShape(i, first.with(axis, parts.get(i).dim(axis)));
    }
    if (parts.size() > 1) {
      context.combines(axis, axis + 1);
    }
    context.top(0, Parts.join(parts, axis));
  }
}
