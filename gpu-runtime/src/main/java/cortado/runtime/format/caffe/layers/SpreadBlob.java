package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.FillerParameter;

/** A second bottom, or else a parameter, whose shape is a run of the first bottom's axes. */
record SpreadBlob(Value value, int axis, int rank) {
  static SpreadBlob of(CaffeContext context, int axisOption, int numAxes, FillerParameter filler) {
    Value x = context.bottom(0);
    if (context.bottoms() == 2) {
      Value given = context.bottom(1);
      int axis = given.rank() == 0 ? 0 : context.axis("axis", axisOption, x);
      context.requireShape(1, x.shape().axes(axis, Math.min(axis + given.rank(), x.rank())));
      context.route(1, (from, to) -> to == axis + from);
      return new SpreadBlob(given, axis, x.rank());
    }
    int axis = context.axis("axis", axisOption, x);
    context.require(
        numAxes >= -1 && numAxes <= x.rank() - axis,
        "num_axes is %d; expected -1 to %d for the bottom %s"
            .formatted(numAxes, x.rank() - axis, x.shape()));
    int end = numAxes == -1 ? x.rank() : axis + numAxes;
    context.combines(axis, end);
    return new SpreadBlob(context.parameter(x.shape().axes(axis, end), filler), axis, x.rank());
  }

  /** Declares another parameter of the same shape. */
  Value learned(CaffeContext context, FillerParameter filler) {
    context.combines(axis, axis + value.rank());
    return context.parameter(value.shape(), filler);
  }

  /** Gives a value of this shape the first bottom's rank, so that it broadcasts. */
  Value spread(Value part) {
    return part.reshape(
        Shape.ones(axis).concat(part.shape()).concat(Shape.ones(rank - axis - part.rank())));
  }
}
