package cortado.runtime.format.caffe.layers;

import cortado.kernels.Shape;
import cortado.runtime.format.schema.Caffe.ReshapeParameter;
import cortado.runtime.graph.Role;
import cortado.runtime.graph.Route;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/** Gives a run of axes a new shape, in which 0 copies an extent and -1 infers one. */
final class Reshape implements LayerType {
  /** In place of the bottom's axis that a top's axis copies. */
  private static final int LITERAL = -2;

  private static final int INFERRED = -1;

  @Override
  public Role role() {
    return Role.RESHAPE;
  }

  @Override
  public void apply(CaffeContext context) {
    ReshapeParameter p = context.options().getReshapeParam();
    Shape x = context.bottom(0).shape();
    int start = p.getAxis() >= 0 ? p.getAxis() : x.rank() + p.getAxis() + 1;
    context.require(
        start >= 0 && start <= x.rank(),
        "axis is %d, but the bottom has shape %s; expected %d to %d"
            .formatted(p.getAxis(), x, -x.rank() - 1, x.rank()));
    context.require(
        p.getNumAxes() >= -1 && p.getNumAxes() <= x.rank() - start,
        "num_axes is %d; expected -1 to %d for the bottom %s"
            .formatted(p.getNumAxes(), x.rank() - start, x));
    int end = p.getNumAxes() == -1 ? x.rank() : start + p.getNumAxes();
    List<Long> given = p.getShape().getDimList();
    context.require(
        given.stream().allMatch(dim -> dim >= -1) && Collections.frequency(given, -1L) <= 1,
        "shape is " + given + "; expected extents of 0 or more, and at most one -1");
    context.require(
        given.lastIndexOf(0L) < x.rank() - start,
        "shape is %s, whose 0 copies axis %d; expected an axis of the bottom %s"
            .formatted(given, start + given.lastIndexOf(0L), x));

    List<Integer> sources = new ArrayList<>();
    IntStream.range(0, start).forEach(sources::add);
    given.forEach(dim -> sources.add(dim == 0 ? sources.size() : dim == -1 ? INFERRED : LITERAL));
    IntStream.range(end, x.rank()).forEach(sources::add);
    Shape known =
        Shape.checked(
            IntStream.range(0, sources.size())
                .mapToLong(
                    i ->
                        sources.get(i) >= 0
                            ? x.dim(sources.get(i))
                            : Math.abs(given.get(i - start)))
                .toArray());
    Shape shape =
        sources.contains(INFERRED)
            ? known.with(sources.indexOf(INFERRED), inferred(x, known, sources))
            : known;
    context.require(
        shape.count() == x.count(),
        "shape %s does not fit the bottom %s; expected it to hold %d values. To fit any batch size, write 0 or -1 for the rows"
            .formatted(given, x, x.count()));

    // Rows stay apart in any batch only if their number is copied or inferred.
    Route whole = Route.reshaping(x, shape);
    context.route(
        0,
        (from, to) ->
            to == sources.indexOf(sources.contains(from) ? from : INFERRED)
                && whole.leads(from, to));
    context.top(0, context.bottom(0).reshape(shape));
  }

  /** A copied extent of 0 cancels out, so that an empty batch keeps the shape of its rows. */
  private static int inferred(Shape x, Shape known, List<Integer> sources) {
    int count = 1;
    for (int axis = 0; axis < x.rank(); axis++) {
      count *= x.dim(axis) == 0 && sources.contains(axis) ? 1 : x.dim(axis);
    }
    return count
        / Arrays.stream(known.dims()).reduce(1, (product, dim) -> product * Math.max(dim, 1));
  }
}
