package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Matrices;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.DummyDataParameter;
import cortado.runtime.format.schema.Caffe.FillerParameter;
import java.util.List;

/** Blobs of fixed shapes, which fillers draw anew, on the device, at every step. */
final class DummyData implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.exactly(0);
  }

  @Override
  public Arity tops(int bottoms) {
    return Arity.atLeast(1);
  }

  /** Unread tops are drawn too, so that no top's values depend on which others are read. */
  @Override
  public void apply(CaffeContext context) {
    DummyDataParameter p = context.options().getDummyDataParam();
    for (int top = 0; top < context.options().getTopCount(); top++) {
      Shape shape = shape(context, top);
      FillerParameter filler =
          p.getDataFillerCount() == 0
              ? Fillers.constant(0)
              : pick(context, "data_filler", p.getDataFillerList(), top);
      Fillers.check(filler, shape);
      context.top(top, draw(context, filler, shape));
    }
  }

  private static Shape shape(CaffeContext context, int top) {
    DummyDataParameter p = context.options().getDummyDataParam();
    if (p.getNumCount() + p.getChannelsCount() + p.getHeightCount() + p.getWidthCount() == 0) {
      return Blobs.shape(pick(context, "shape", p.getShapeList(), top));
    }
    context.require(
        p.getShapeCount() == 0,
        "it has both shape and num, channels, height or width; expected one form");
    return Shape.checked(
        Integer.toUnsignedLong(pick(context, "num", p.getNumList(), top)),
        Integer.toUnsignedLong(pick(context, "channels", p.getChannelsList(), top)),
        Integer.toUnsignedLong(pick(context, "height", p.getHeightList(), top)),
        Integer.toUnsignedLong(pick(context, "width", p.getWidthList(), top)));
  }

  private static <T> T pick(CaffeContext context, String option, List<T> given, int top) {
    int tops = context.options().getTopCount();
    context.require(
        given.size() == 1 || given.size() == tops,
        "%s is given %d times; expected once, or once for each of %d tops"
            .formatted(option, given.size(), tops));
    return given.get(top % given.size());
  }

  private static Value draw(CaffeContext context, FillerParameter filler, Shape shape) {
    float deviation = (float) Math.sqrt(1 / Fillers.fan(filler, shape));
    return switch (filler.getType()) {
      case "uniform" ->
          uniform(context, shape).affine(filler.getMax() - filler.getMin(), filler.getMin());
      case "gaussian" ->
          sparse(context, filler, normal(context, shape).affine(filler.getStd(), filler.getMean()));
      case "xavier" ->
          uniform(context, shape).affine(2, -1).affine((float) Math.sqrt(3) * deviation, 0);
      case "msra" -> normal(context, shape).affine((float) Math.sqrt(2) * deviation, 0);
      case "positive_unitball" -> shares(uniform(context, shape));
      case "bilinear" -> tents(context.tape(), shape);
      default -> context.tape().filled(filler.getValue(), shape);
    };
  }

  private static Value uniform(CaffeContext context, Shape shape) {
    return context.random(context.tape().tensor("model", shape));
  }

  /** The Box-Muller transform. */
  private static Value normal(CaffeContext context, Shape shape) {
    Value radius =
        uniform(context, shape).map(UnaryFunction.Kind.LOG.of()).affine(-2, 0).power(0.5f);
    return radius.times(
        uniform(context, shape).affine((float) (2 * Math.PI), 0).map(UnaryFunction.Kind.COS.of()));
  }

  private static Value sparse(CaffeContext context, FillerParameter filler, Value x) {
    float dropped = 1 - (float) filler.getSparse() / Fillers.outputs(x.shape());
    return filler.getSparse() < 0
        ? x
        : x.times(uniform(context, x.shape()).map(UnaryFunction.Kind.STEP.of(dropped, 1)));
  }

  private static Value shares(Value x) {
    return x.over(x.rank() == 0 ? x : x.sumTo(Shape.ones(x.rank()).with(0, x.dim(0))));
  }

  private static Value tents(Tape tape, Shape shape) {
    int size = shape.dim(3);
    Value tent =
        Matrices.counting(tape, Shape.of(1, 1, 1, size))
            .affine(1, (1 - size) / 2f)
            .map(UnaryFunction.Kind.ABS.of())
            .affine((float) (-1 / Math.ceil(size / 2.0)), 1);
    return tent.times(tent.reshape(1, 1, size, 1)).repeatedTo(shape);
  }
}
