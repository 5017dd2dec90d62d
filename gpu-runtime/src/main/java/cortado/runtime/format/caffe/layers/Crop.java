package cortado.runtime.format.caffe.layers;

import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.CropParameter;

/** Cuts the first bottom, from one axis on, down to the extents of the second. */
final class Crop implements LayerType {
  @Override
  public Arity bottoms() {
    return Arity.exactly(2);
  }

  @Override
  public void apply(CaffeContext context) {
    CropParameter p = context.options().getCropParam();
    Value x = context.bottom(0);
    Value model = context.bottom(1);
    int axis = context.axis("axis", p.getAxis(), x);
    context.requireRank(model, Arity.atLeast(x.rank()));
    int offsets = p.getOffsetCount();
    context.require(
        offsets <= 1 || offsets == x.rank() - axis,
        "offset is given %d times; expected once, or once for each of %d cropped axes"
            .formatted(offsets, x.rank() - axis));
    int[] corner = new int[x.rank()];
    for (int i = axis; i < x.rank(); i++) {
      corner[i] =
          offsets == 0 ? 0 : context.atLeast(0, "offset", p.getOffset((i - axis) % offsets));
      context.require(
          model.dim(i) <= x.dim(i) - corner[i],
          "it takes %d from offset %d along axis %d of the bottom %s; expected them to add up to at most %d"
              .formatted(model.dim(i), corner[i], i, x.shape(), x.dim(i)));
    }
    context.combines(axis, x.rank());
    context.readsOnlyShape(1);
    context.top(
        0,
        Parts.block(x, corner, x.shape().axes(0, axis).concat(model.shape().axes(axis, x.rank()))));
  }
}
