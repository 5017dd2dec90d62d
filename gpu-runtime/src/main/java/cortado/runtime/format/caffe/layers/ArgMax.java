package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.schema.Caffe.ArgMaxParameter;
import cortado.runtime.graph.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** The indices, the values or both of the k largest values. */
final class ArgMax implements LayerType {
  private static final float INFINITY = Float.POSITIVE_INFINITY;

  @Override
  public Role role() {
    return Role.DECISION;
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return false;
  }

  @Override
  public void apply(CaffeContext context) {
    ArgMaxParameter p = context.options().getArgmaxParam();
    Value x = context.bottom(0);
    if (p.hasAxis()) {
      Channels scores = LabelledLayer.scores(context, p.getAxis());
      Ranking best = rank(context, scores.value());
      context.top(0, scores.restore(p.getOutMaxVal() ? best.values() : best.indices()));
    } else {
      Ranking best = rank(context, LabelledLayer.flatScores(context).value());
      List<Value> parts =
          p.getOutMaxVal() ? List.of(best.indices(), best.values()) : List.of(best.indices());
      Shape shape = Shape.of(x.dim(0), parts.size(), p.getTopK());
      context.top(
          0, Parts.join(parts, 1).reshape(shape.concat(Shape.ones(Math.max(x.rank() - 3, 0)))));
    }
  }

  /** Takes the maximum along axis 1 k times, and each time sinks it below all the others. */
  private static Ranking rank(CaffeContext context, Value x) {
    int k = context.atLeast(1, "top_k", context.options().getArgmaxParam().getTopK());
    context.require(
        k <= x.dim(1),
        "top_k is " + k + "; expected at most the number of values compared, " + x.dim(1));
    context.require(x.dim(1) <= 1 << 24, "it compares " + x.dim(1) + " values; the limit is 2^24");
    // The highest place wins a tie, so they count down if the first index is to.
    UnaryOperator<Value> order =
        context.options().getArgmaxParam().getSelectLastIndex()
            ? UnaryOperator.identity()
            : index -> index.affine(-1, x.dim(1) - 1f);
    Value places = order.apply(Matrices.counting(x.tape(), Shape.of(1, x.dim(1), 1)));
    // Only the values that have been taken may be infinite.
    Value rest = x.map(UnaryFunction.Kind.CLIP.of(-Float.MAX_VALUE, Float.MAX_VALUE));
    var ranking = new Ranking(new ArrayList<>(), new ArrayList<>());
    for (int i = 0; i < k; i++) {
      Value maximum = Windows.maxOfAxis1(rest);
      Value winner = Windows.maxOfAxis1(maximum.greaterThan(rest).affine(-1, 1).times(places));
      ranking.maxima.add(maximum);
      ranking.winners.add(order.apply(winner));
      if (i < k - 1) {
        Value closeness = places.minus(winner).map(UnaryFunction.Kind.ABS.of()).affine(-1, 0);
        rest = rest.plus(closeness.map(UnaryFunction.Kind.STEP.of(-0.5f, -INFINITY)));
      }
    }
    return ranking;
  }

  private record Ranking(List<Value> winners, List<Value> maxima) {
    Value indices() {
      return Parts.join(winners, 1);
    }

    /** Undoes the clipping of infinite values. */
    Value values() {
      UnaryFunction overflow = UnaryFunction.Kind.STEP.of(Math.nextDown(Float.MAX_VALUE), INFINITY);
      Value clipped = Parts.join(maxima, 1);
      return clipped.plus(clipped.map(overflow)).minus(clipped.affine(-1, 0).map(overflow));
    }
  }
}
