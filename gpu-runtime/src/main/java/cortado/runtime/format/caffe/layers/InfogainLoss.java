package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.InfogainLossParameter;
import cortado.runtime.format.schema.Caffe.LossParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.graph.Route;
import cortado.runtime.nn.Softmaxes;

/**
 * The cross-entropy of a softmax against the label's row of a matrix. The second top is the
 * probabilities.
 */
final class InfogainLoss implements Loss {
  @Override
  public Role role() {
    return Role.CLASS_LOSS;
  }

  @Override
  public Arity bottoms() {
    return new Arity(2, 3);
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
  public void apply(CaffeContext context) {
    int axis =
        context.axis("axis", context.options().getInfogainLossParam().getAxis(), context.bottom(0));
    Channels scores = LabelledLayer.scores(context, axis);
    Value p = Softmaxes.overChannels(scores.value());
    context.top(1, scores.restore(p));
    if (context.wants(0)) {
      Value labels = LabelledLayer.labels(context, scores);
      Value targets = RowSums.terms(context, targets(context, scores.value().shape(), labels));
      Value sum = sum(scores.value(), p.detached(), targets);
      context.top(
          0, Loss.normalised(context, sum, labels, axis, LossParameter.NormalizationMode.VALID));
    }
  }

  /** The gradient goes straight to the scores, so it stays exact where a probability underflows. */
  private static Value sum(Value scores, Value p, Value targets) {
    Value logs =
        p.map(UnaryFunction.Kind.CLIP.of(MIN_PROBABILITY, 1)).map(UnaryFunction.Kind.LOG.of());
    return scores.giving(
        logs.times(targets).sum().affine(-1, 0),
        dy -> p.times(targets.sumTo(p.shape().with(1, 1))).minus(targets).times(dy));
  }

  /** Returns each label's row of the matrix along axis 1, or zeros if the label is ignored. */
  private static Value targets(CaffeContext context, Shape scores, Value labels) {
    int classes = scores.dim(1);
    Value valid = LabelledLayer.valid(labels, Loss.ignored(context));
    return Matrices.rows(
            matrix(context, classes), labels.times(valid), context.indexFault("label", classes))
        .times(valid.reshape(labels.count(), 1))
        .reshape(scores.dim(0), scores.dim(2), classes)
        .permute(0, 2, 1);
  }

  private static Value matrix(CaffeContext context, int classes) {
    Value matrix;
    if (context.bottoms() == (context.options().getWeighted() ? 4 : 3)) {
      matrix = context.bottom(2);
      context.route(2, Route.NOWHERE);
    } else {
      InfogainLossParameter p = context.options().getInfogainLossParam();
      context.require(
          context.options().getBlobsCount() > 0,
          p.hasSource()
              ? "the matrix in \""
                  + p.getSource()
                  + "\" has not been read; expected it in the layer's blobs, or as a third bottom"
              : "it has no matrix; expected a third bottom or infogain_loss_param.source");
      matrix = context.literal(Blobs.blob(context.options().getBlobs(0)));
    }
    context.require(
        matrix.count() == (long) classes * classes,
        "the matrix has shape %s; expected %d x %d values, for the classes in %s"
            .formatted(matrix.shape(), classes, classes, context.bottom(0).shape()));
    return matrix.reshape(classes, classes);
  }
}
