package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.SliceParameter;
import cortado.runtime.graph.Role;
import java.util.Arrays;
import java.util.List;

/** Cuts its bottom along one axis, at the given points or into equal parts. */
final class Slice implements LayerType {
  @Override
  public Role role() {
    return Role.PRESENTATION;
  }

  @Override
  public Arity tops(int bottoms) {
    return Arity.atLeast(1);
  }

  @Override
  public void apply(CaffeContext context) {
    SliceParameter p = context.options().getSliceParam();
    int axis =
        context.axis(p.hasAxis(), p.getAxis(), "slice_dim", p.hasSliceDim(), p.getSliceDim());
    int[] extents = extents(context, axis, p.getSlicePointList());
    if (extents.length > 1) {
      context.combines(axis, axis + 1);
    }
    List<Value> parts = Parts.cut(context.bottom(0), axis, extents);
    for (int i = 0; i < extents.length; i++) {
      if (context.wants(i)) {
        context.top(i, parts.get(i).copy());
      }
    }
  }

  private static int[] extents(CaffeContext context, int axis, List<Integer> points) {
    Shape x = context.bottom(0).shape();
    int[] extents = new int[context.options().getTopCount()];
    if (points.isEmpty()) {
      context.require(
          x.dim(axis) % extents.length == 0,
          "axis %d of the bottom %s has extent %d; expected a multiple of its %d tops"
              .formatted(axis, x, x.dim(axis), extents.length));
      Arrays.fill(extents, x.dim(axis) / extents.length);
      return extents;
    }
    context.require(
        points.size() == extents.length - 1,
        "it has %d slice_point values; expected one fewer than its %d tops"
            .formatted(points.size(), extents.length));
    int start = 0;
    for (int i = 0; i < points.size(); i++) {
      int point = points.get(i);
      context.require(
          point > start && point <= x.dim(axis),
          "slice_point is %s; expected more than %d and at most %d, along axis %d of the bottom %s"
              .formatted(Integer.toUnsignedString(point), start, x.dim(axis), axis, x));
      extents[i] = point - start;
      start = point;
    }
    extents[points.size()] = x.dim(axis) - start;
    return extents;
  }
}
