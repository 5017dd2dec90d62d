package cortado.runtime.format.caffe.layers;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.LossParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Softmaxes;
import java.util.List;
import java.util.OptionalInt;

/** The cross-entropy of a softmax. The second top is the probabilities. */
final class SoftmaxWithLoss implements Loss {
  @Override
  public Role role() {
    return Role.CLASS_LOSS;
  }

  @Override
  public Arity tops(int bottoms) {
    return new Arity(1, 2);
  }

  @Override
  public boolean needs(int top, int bottom, int bottoms) {
    return top == 0 || bottom == 0;
  }

  @Override
  public boolean asksForOwnKernels(LayerParameter layer) {
    return new Softmax().asksForOwnKernels(layer);
  }

  @Override
  public void apply(CaffeContext context) {
    int axis =
        context.axis("axis", context.options().getSoftmaxParam().getAxis(), context.bottom(0));
    Channels scores = LabelledLayer.scores(context, axis);
    Value p = Softmaxes.overChannels(scores.value());

    context.top(1, scores.restore(p));
    if (context.wants(0)) {
      Value labels = LabelledLayer.labels(context, scores);
      context.top(
          0,
          Loss.normalised(
              context,
              sum(context, scores, p.tensor(), labels.tensor()),
              labels,
              axis,
              LossParameter.NormalizationMode.VALID));
    }
  }

  /** The gradient goes straight to the scores, so it stays exact where a probability underflows. */
  private static Value sum(CaffeContext context, Channels scores, Tensor p, Tensor labels) {
    Tape tape = context.tape();
    OptionalInt ignore = Loss.ignored(context);
    Tensor losses = tape.tensor("losses", labels.shape());
    tape.emit(
        new Op.LogLoss(p, labels, ignore, losses, context.indexFault("label", scores.count())));
    return tape.result(
        RowSums.sum(context, tape.constant(losses)).tensor(),
        List.of(scores.value()),
        scale -> {
          if (context.options().getWeighted()) {
            Tensor plain = tape.like("unweighted gradient", p);
            tape.emit(new Op.SoftmaxLossGradient(p, labels, ignore, scale, plain));
            scores.value().addGradient(RowSums.terms(context, tape.constant(plain)));
          } else {
            scores
                .value()
                .gradientFrom(dx -> new Op.SoftmaxLossGradient(p, labels, ignore, scale, dx));
          }
        });
  }
}
