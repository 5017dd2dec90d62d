package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.FlattenParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.graph.Route;

/** Merges a run of axes into one. */
final class Flatten implements LayerType {
  @Override
  public Role role() {
    return Role.IDENTITY;
  }

  @Override
  public void apply(CaffeContext context) {
    FlattenParameter p = context.options().getFlattenParam();
    Value x = context.bottom(0);
    int first = context.axis("axis", p.getAxis(), x);
    int last = context.axis("end_axis", p.getEndAxis(), x);
    // Just before axis, the run is empty and gives a new axis of extent 1.
    context.require(
        last >= first - 1,
        "end_axis is %d, which is axis %d of the bottom %s; expected %d or later"
            .formatted(p.getEndAxis(), last, x.shape(), first));
    Shape shape =
        x.shape()
            .axes(0, first)
            .concat(Shape.of(x.shape().count(first, last + 1)))
            .concat(x.shape().axes(last + 1, x.rank()));
    Route whole = Route.reshaping(x.shape(), shape);
    context.route(
        0,
        (from, to) ->
            to == (from < first ? from : Math.max(first, from - (last - first)))
                && whole.leads(from, to));
    context.top(0, x.reshape(shape));
  }
}
