package cortado.runtime.format.caffe.layers;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.AccuracyParameter;
import java.util.OptionalInt;

/**
 * The share of labels among the top k scores; a tie is a miss. The second top is each class's
 * recall.
 */
final class Accuracy implements LabelledLayer {
  @Override
  public Arity tops(int bottoms) {
    return new Arity(1, 2);
  }

  @Override
  public boolean takesGradient(int bottom, int bottoms) {
    return false;
  }

  static OptionalInt ignored(CaffeContext context) {
    AccuracyParameter p = context.options().getAccuracyParam();
    return p.hasIgnoreLabel() ? OptionalInt.of(p.getIgnoreLabel()) : OptionalInt.empty();
  }

  @Override
  public void apply(CaffeContext context) {
    AccuracyParameter p = context.options().getAccuracyParam();
    Tape tape = context.tape();
    Channels scores = LabelledLayer.scores(context, p.getAxis());
    int k = context.atLeast(1, "top_k", p.getTopK());
    context.require(
        k <= scores.count(),
        "top_k is " + k + "; expected at most the number of classes, " + scores.count());
    Value labels = LabelledLayer.labels(context, scores);
    OptionalInt ignore = ignored(context);
    Value hits = tape.constant(tape.tensor("hits", labels.shape()));
    tape.emit(
        new Op.InTopK(
            k,
            scores.value().tensor(),
            labels.tensor(),
            ignore,
            hits.tensor(),
            context.indexFault("label", scores.count())));
    context.top(
        0,
        RowSums.mean(
            context,
            RowSums.sum(context, hits),
            LabelledLayer.validCount(context, labels, ignore)));
    if (context.wants(1)) {
      Value classes = RowSums.terms(context, LabelledLayer.oneHot(context, scores, labels, ignore));
      Shape each = Shape.of(1, scores.count(), 1);
      Value found = classes.times(hits.reshape(classes.shape().with(1, 1))).sumTo(each);
      context.top(1, RowSums.mean(context, found.flat(), classes.sumTo(each).flat()));
    }
  }
}
