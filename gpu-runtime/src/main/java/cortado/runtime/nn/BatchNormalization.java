package cortado.runtime.nn;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Channels;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Rescaler;
import java.util.List;
import java.util.Optional;

/**
 * Normalises each channel, with no scale or shift. It declares three statistics: decayed sums of
 * the mean, of the unbiased variance, and of 1.
 */
public final class BatchNormalization {
  private final LayerContext context;
  private final Shape shape;
  private final Channels channels;
  private final float epsilon;
  private final Sums sums;

  private BatchNormalization(LayerContext context, Value x, float epsilon) {
    this.context = context;
    this.epsilon = epsilon;
    shape = x.shape();
    channels = new Channels(x.rank() == 1 ? x.reshape(x.count(), 1) : x, 1);
    context.combines(1, 2);
    Shape each = Shape.of(channels.count());
    sums =
        new Sums(context.statistic(each), context.statistic(each), context.statistic(Shape.of(1)));
  }

  /**
   * Normalises a layer's first input, and offers to fold in the next layer's scale and shift.
   *
   * @param fraction what is kept of the sums at each step
   * @param stored whether to normalise by the sums and keep them, and not by the batch
   */
  public static Value of(
      LayerContext context, Value x, float epsilon, float fraction, boolean stored) {
    var layer = new BatchNormalization(context, x, epsilon);
    return stored ? layer.byRunningSums() : layer.byBatch(fraction);
  }

  /**
   * Returns the three statistics that stand for a mean and a variance. With the weight 1 / (1 -
   * fraction), they go on exactly as PyTorch's moving averages do.
   */
  public static List<Blob> sums(Blob mean, Blob variance, double weight) {
    return List.of(times(mean, weight), times(variance, weight), Blob.of(Shape.of(1), i -> weight));
  }

  /** Returns the mean and the variance that the three statistics stand for; zeros if untrained. */
  public static List<Blob> averages(List<Blob> sums) {
    float weight = sums.get(2).values()[0];
    double share = weight > 0 ? 1.0 / weight : 0;
    return List.of(times(sums.get(0), share), times(sums.get(1), share));
  }

  private static Blob times(Blob blob, double factor) {
    float[] values = blob.values();
    return Blob.of(blob.shape(), i -> values[i] * factor);
  }

  private Value restore(Value y) {
    return channels.restore(y).reshape(shape);
  }

  private Value byRunningSums() {
    Value x = channels.value();
    // 1 / weight, or 0 if the layer has never been trained.
    Value trained = sums.weight.greaterThan(x.tape().constant(0));
    Value factor = trained.over(sums.weight.plus(trained.affine(-1, 1)));
    Value mean = sums.mean.times(factor);
    Value inverse = sums.variance.times(factor).affine(1, epsilon).power(-0.5f);
    Value offset = mean.times(inverse).affine(-1, 0);
    Shape spread = Shape.of(1, x.dim(1), 1);
    Value centred = x.minus(mean.reshape(spread));
    Value y =
        context
            .rescaled(inverse, offset)
            .orElseGet(() -> restore(centred.times(inverse.reshape(spread))));
    context.offer(
        (scale, shift) -> {
          Value both = inverse.times(scale);
          return context
              .rescaled(both, offset.times(scale).plus(shift))
              .or(
                  () ->
                      Optional.of(
                          restore(
                              centred.times(both.reshape(spread)).plus(shift.reshape(spread)))));
        });
    return y;
  }

  /**
   * Each worker normalises by its own rows; the running sums take the statistics pooled over all.
   */
  private Value byBatch(float fraction) {
    context.usesBatchStatistics();
    Tape tape = context.tape();
    Shape each = sums.mean.shape();
    float positions = (float) channels.positions();
    Tensor totals = tape.reserve(Shape.of(2, channels.count()));
    Tensor count = tape.reserve(Shape.of(1));
    tape.emit(new Op.Fill(positions, count));
    tape.emit(
        Stage.STATISTICS,
        new Op.RunningStatistics(
            fraction,
            row(totals, 0),
            row(totals, 1),
            count,
            sums.mean.tensor(),
            sums.variance.tensor(),
            sums.weight.tensor()));
    Rescaler normalise =
        (scale, shift) -> {
          Tensor moments = tape.like("mean and variance", totals);
          Value y = normalised(epsilon, channels.value(), scale, shift, moments);
          tape.emit(new Op.Unary(UnaryFunction.Kind.AFFINE.of(positions), moments, totals));
          return Optional.of(restore(y));
        };
    context.offer(normalise);
    return normalise.apply(tape.filled(1, each), tape.filled(0, each)).orElseThrow();
  }

  private static Value normalised(
      float epsilon, Value x, Value scale, Value shift, Tensor moments) {
    Tape tape = x.tape();
    Tensor y = tape.like("result", x.tensor());
    Tensor mean = row(moments, 0);
    Tensor variance = row(moments, 1);
    tape.emit(
        new Op.BatchNorm(epsilon, x.tensor(), scale.tensor(), shift.tensor(), y, mean, variance));
    return tape.result(
        y,
        List.of(x, scale, shift),
        dy ->
            tape.emit(
                new Op.BatchNormGradient(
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

  private static Tensor row(Tensor matrix, int index) {
    return matrix.slice(0, index, 1).reshape(Shape.of(matrix.dim(1)));
  }

  private record Sums(Value mean, Value variance, Value weight) {}
}
