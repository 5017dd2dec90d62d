package cortado.runtime.nn;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Normalisations whose statistics come from each example alone. */
public final class Normalization {
  private Normalization() {}

  /**
   * Returns {@code (x - mean) / sqrt(variance + epsilon) * scale + shift}, with the mean and the
   * biased variance over the axes from {@code firstAxis} on. The scale and the shift broadcast
   * against x's last axes. They cost no pass of their own if they span just the normalised ones.
   */
  public static Value layerNorm(
      Value x, int firstAxis, @Nullable Value scale, @Nullable Value shift, float epsilon) {
    Shape row = x.shape().axes(firstAxis, x.rank());
    if (!spans(scale, row) || !spans(shift, row)) {
      Value y = layerNorm(x, firstAxis, null, null, epsilon);
      y = scale == null ? y : y.times(withRank(scale, x.rank()));
      return shift == null ? y : y.plus(withRank(shift, x.rank()));
    }
    Shape vector = Shape.of(row.count());
    return ofRows(
            x.in(Layout.ROW_MAJOR).reshape(x.shape().count(0, firstAxis), row.count()),
            scale == null ? x.tape().filled(1, vector) : scale.flat(),
            shift == null ? x.tape().filled(0, vector) : shift.flat(),
            epsilon)
        .reshape(x.shape());
  }

  /** Divides each value by a power of the sum of squares of its neighbours along axis 1. */
  public static Value localResponse(Value input, Op.LrnParams response) {
    Tape tape = input.tape();
    var channels = new Channels(input, 1);
    Value x = channels.value();
    Tensor y = tape.like("result", x.tensor());
    tape.emit(new Op.Lrn(response, x.tensor(), y));
    return channels.restore(
        tape.result(
            y,
            List.of(x),
            dy -> x.gradientFrom(dx -> new Op.LrnGradient(response, x.tensor(), y, dy, dx))));
  }

  private static Value ofRows(Value x, Value scale, Value shift, float epsilon) {
    Tape tape = x.tape();
    Tensor y = tape.tensor("normalised", x.shape());
    Tensor mean = tape.tensor("mean", Shape.of(x.dim(0)));
    Tensor variance = tape.like("variance", mean);
    tape.emit(
        new Op.LayerNorm(epsilon, x.tensor(), scale.tensor(), shift.tensor(), y, mean, variance));
    return tape.result(
        y,
        List.of(x, scale, shift),
        dy ->
            tape.emit(
                new Op.LayerNormGradient(
                    epsilon,
                    x.tensor(),
                    scale.tensor(),
                    mean,
                    variance,
                    dy,
                    x.gradientTarget(),
                    scale.gradientTarget(),
                    shift.gradientTarget())));
  }

  /** Whether a parameter is absent, or has one element for each of a row's. */
  private static boolean spans(@Nullable Value parameter, Shape row) {
    if (parameter == null) {
      return true;
    }
    int extra = parameter.rank() - row.rank();
    return parameter.count() == row.count()
        && (extra <= 0 || parameter.shape().count(0, extra) == 1);
  }

  private static Value withRank(Value x, int rank) {
    return x.reshape(Shape.ones(rank - x.rank()).concat(x.shape()));
  }
}
