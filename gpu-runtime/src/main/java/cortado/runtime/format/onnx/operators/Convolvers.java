package cortado.runtime.format.onnx.operators;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.nn.Affine;
import cortado.runtime.nn.Convolutions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Convolutions and their transposes, along one to three axes. */
final class Convolvers {
  private static final String ATTRIBUTES = "auto_pad dilations group kernel_shape pads strides";

  private Convolvers() {}

  static void register() {
    Operators.add("Conv", ATTRIBUTES, Convolvers::convolution);
    Operators.add(
        "ConvTranspose", ATTRIBUTES + " output_padding output_shape", Convolvers::transposed);
  }

  private static List<Geometry> geometry(Call c) {
    Shape w = c.shape(1);
    Call.require(
        w.rank() >= 3 && w.rank() <= 5 && w.count() > 0,
        () -> "its weights have shape " + w + "; expected one to three spatial axes");
    c.mixes(0, 1, 2);
    return Geometry.of(c, w.axes(2, w.rank()).dims());
  }

  /** Unless it optimises, the dynamo exporter writes a missing bias as zeros. */
  private static @Nullable Value bias(Call c, int outputs) {
    boolean zeros =
        !c.has(2)
            || (c.operand(2) instanceof Operand.Known known
                && IntStream.range(0, known.shape().count())
                    .allMatch(i -> known.values().get(i) == 0));
    return zeros ? null : c.weights(2, Shape.of(outputs));
  }

  private static int groups(Call c, int channels) {
    int groups = c.integer("group", 1);
    Call.require(
        groups > 0 && c.shape(1).dim(0) % groups == 0 && c.shape(0).dim(1) == channels,
        () ->
            "its weights of shape %s in %d groups do not fit the channels of %s"
                .formatted(c.shape(1), groups, c.shape(0)));
    return groups;
  }

  private static Op.Filter filter(List<Geometry> axes, int groups) {
    return Convolutions.filter(axes.stream().map(axis -> axis.slide(axis.even())).toList(), groups);
  }

  private static Batched convolution(Call c) {
    List<Geometry> axes = geometry(c);
    Value w = c.weights(1);
    Op.Filter filter = filter(axes, groups(c, w.dim(1) * c.integer("group", 1)));
    Value bias = bias(c, w.dim(0));
    Batched x =
        c.x(0)
            .pad(
                Geometry.forImage(axes, axis -> axis.before() - axis.even()),
                Geometry.forImage(axes, axis -> axis.after() - axis.even()),
                c.tape().constant(0));
    Value images = x.merged().in(c.context.imageLayout());
    Shape shape =
        Shape.of(Geometry.forImage(axes, axis -> axis.windows(false)))
            .with(0, images.dim(0))
            .with(1, w.dim(0));
    Affine.Linear convolve =
        (filters, offsets) ->
            Convolutions.convolve(
                filter,
                images,
                filters.in(c.context.filterLayout()),
                offsets,
                shape,
                c.context.imageLayout());
    c.context.offer(Affine.folding(convolve, w, 0, bias));
    return Batched.split(convolve.with(w, bias), x.rows());
  }

  private static Batched transposed(Call c) {
    List<Geometry> axes = new ArrayList<>(geometry(c));
    Value w = c.weights(1);
    int groups = groups(c, w.dim(0));
    int[] more = Geometry.perAxis(c, "output_padding", axes.size(), 0);
    int[] asked = c.integers("output_shape");
    for (int i = 0; i < axes.size(); i++) {
      Geometry g = axes.get(i);
      int wanted =
          asked.length > 0 ? asked[asked.length - axes.size() + i] : g.extent() * g.stride();
      if (asked.length > 0 || Geometry.padsAutomatically(c)) {
        int total = spread(g) + more[i] - wanted;
        g =
            total < 0
                ? new Geometry(g.extent(), g.kernel(), g.stride(), g.dilation(), 0, total)
                : g.padded(c, total);
      }
      axes.set(
          i,
          new Geometry(
              g.extent(), g.kernel(), g.stride(), g.dilation(), g.before(), g.after() - more[i]));
    }
    Batched x = c.x(0);
    int outputs = w.dim(1) * groups;
    Value images = x.merged();
    Shape shape =
        Shape.of(Geometry.forImage(axes, g -> spread(g) - 2 * g.even()))
            .with(0, images.dim(0))
            .with(1, outputs);
    Value whole =
        Convolutions.transposed(
            filter(axes, groups),
            images,
            w.in(c.context.filterLayout()),
            shape,
            c.context.imageLayout());
    Batched y =
        Batched.split(whole, x.rows())
            .pad(
                Geometry.forImage(axes, g -> g.even() - g.before()),
                Geometry.forImage(axes, g -> g.even() - g.after()),
                c.tape().constant(0));
    Value bias = bias(c, outputs);
    return bias == null
        ? y
        : y.plus(Batched.shared(bias.reshape(Shape.ones(y.rank()).with(1, outputs))));
  }

  /** Returns the extent that a transposed convolution gives before any padding is cut off. */
  private static int spread(Geometry axis) {
    return Math.toIntExact((axis.extent() - 1L) * axis.stride() + axis.reach());
  }
}
