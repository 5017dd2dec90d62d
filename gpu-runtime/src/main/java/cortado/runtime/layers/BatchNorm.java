package cortado.runtime.layers;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.graph.Channels;
import cortado.runtime.graph.Stage;
import cortado.runtime.graph.Tape;
import cortado.runtime.graph.Value;
import cortado.runtime.spec.schema.Caffe.BatchNormParameter;
import java.util.List;

/**
 * Normalises each channel, with no scale or shift. Its parameters are decayed sums of the mean, of
 * the unbiased variance, and of 1.
 */
final class BatchNorm implements Layer {
  @Override
  public void apply(Site site) {
    BatchNormParameter p = site.options().getBatchNormParam();
    Value bottom = site.bottom(0);
    site.requireRank(bottom, Arity.atLeast(1));
    site.require(p.getEps() >= 0, "eps is " + p.getEps() + "; expected 0 or more");
    var channels = new Channels(bottom.rank() == 1 ? bottom.reshape(bottom.count(), 1) : bottom, 1);
    site.combines(1, 2);
    Shape each = Shape.of(channels.count());
    var sums = new Sums(site.statistic(each), site.statistic(each), site.statistic(Shape.of(1)));
    boolean global = p.hasUseGlobalStats() ? p.getUseGlobalStats() : !site.training();
    if (!global) {
      site.usesBatchStatistics();
    }
    Value y =
        global ? byRunningSums(channels.value(), sums, p.getEps()) : byBatch(channels, sums, p);
    site.top(0, channels.restore(y).reshape(bottom.shape()));
  }

  private static Value byRunningSums(Value x, Sums sums, float epsilon) {
    // 1 / weight, or 0 if the layer has never been trained.
    Value trained = sums.weight.greaterThan(x.tape().constant(0));
    Value factor = trained.over(sums.weight.plus(trained.affine(-1, 1)));
    Value mean = sums.mean.times(factor).reshape(1, x.dim(1), 1);
    Value variance = sums.variance.times(factor).reshape(1, x.dim(1), 1);
    return x.minus(mean).times(variance.affine(1, epsilon).power(-0.5f));
  }

  /**
   * Each worker normalises by its own rows; the running sums take the statistics pooled over all.
   */
  private static Value byBatch(Channels channels, Sums sums, BatchNormParameter p) {
    Value x = channels.value();
    Tape tape = x.tape();
    Tensor y = tape.like("result", x.tensor());
    Tensor mean = tape.like("mean", sums.mean.tensor());
    Tensor variance = tape.like("variance", mean);
    tape.emit(new Op.BatchNorm(p.getEps(), x.tensor(), y, mean, variance));
    float positions = (float) channels.positions();
    Tensor totals = tape.report(tape.constant(mean).affine(positions, 0));
    Tensor squares = tape.report(tape.constant(variance).affine(positions, 0));
    Tensor count = tape.report(tape.constant(positions));
    tape.report(tape.constant(Math.max(positions - 1, 0)));
    Tensor countAndFreedom = Tensor.of(tape.report(), count.offset(), Shape.of(2));
    tape.emit(
        Stage.STATISTICS,
        new Op.RunningStatistics(
            p.getMovingAverageFraction(),
            totals,
            squares,
            countAndFreedom,
            sums.mean.tensor(),
            sums.variance.tensor(),
            sums.weight.tensor()));
    return tape.result(
        y,
        List.of(x),
        dy ->
            x.gradientFrom(
                dx -> new Op.BatchNormGradient(p.getEps(), x.tensor(), mean, variance, dy, dx)));
  }

  private record Sums(Value mean, Value variance, Value weight) {}
}
