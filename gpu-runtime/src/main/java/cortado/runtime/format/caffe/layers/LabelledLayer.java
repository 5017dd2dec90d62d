package cortado.runtime.format.caffe.layers;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Role;
import java.util.OptionalInt;

/** A layer that measures its first bottom against labels, which take no gradient. */
interface LabelledLayer extends LayerType {
  @Override
  default Arity bottoms() {
    return Arity.exactly(2);
  }

  @Override
  default Role role() {
    return Role.ACCURACY;
  }

  @Override
  default boolean takesGradient(int bottom, int bottoms) {
    return bottom == 0;
  }

  /** Returns the second bottom as one label for each position. */
  static Value labels(CaffeContext context, Channels scores) {
    return context
        .matching(
            1,
            scores.positionShape(),
            "one label for each prediction in " + context.bottom(0).shape())
        .flat();
  }

  /** Returns the first bottom with all of its axes after the first as the classes. */
  static Channels flatScores(CaffeContext context) {
    Value x = context.bottom(0);
    context.requireRank(x, Arity.atLeast(1));
    context.combines(1, x.rank());
    return new Channels(x.reshape(x.dim(0), x.shape().count(1, x.rank())), 1);
  }

  /** Returns the first bottom with its classes along an axis. */
  static Channels scores(CaffeContext context, int axisOption) {
    int axis = context.axis("axis", axisOption, context.bottom(0));
    context.combines(axis, axis + 1);
    return new Channels(context.bottom(0), axis);
  }

  /** Returns 1 for each label that counts and 0 for each ignored one. */
  static Value valid(Value labels, OptionalInt ignore) {
    return ignore.isPresent()
        ? labels.map(UnaryFunction.Kind.IS_NOT.of((float) ignore.getAsInt()))
        : labels.tape().constant(1, labels.shape());
  }

  static Value validCount(CaffeContext context, Value labels, OptionalInt ignore) {
    return ignore.isPresent()
        ? RowSums.sum(context, valid(labels, ignore))
        : RowSums.count(context, labels.shape());
  }

  /** Returns 1 in each label's channel and 0 elsewhere, in the shape of the scores. */
  static Value oneHot(CaffeContext context, Channels scores, Value labels, OptionalInt ignore) {
    Tensor y = context.tape().like("one-hot labels", scores.value().tensor());
    context
        .tape()
        .emit(
            new Op.OneHot(labels.tensor(), ignore, y, context.indexFault("label", scores.count())));
    return context.tape().constant(y);
  }
}
