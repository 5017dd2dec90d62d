package cortado.runtime.layout;

import cortado.kernels.Op;
import java.io.Serializable;

/**
 * Where one BatchNorm layer has its batch's moments in a report, and its running sums in the flat
 * weights.
 *
 * @param countAt the number of values in each channel
 * @param sumsAt each channel's sum
 * @param squaresAt each channel's sum of squared deviations from its mean
 */
public record BatchMoments(
    int channels,
    int countAt,
    int sumsAt,
    int squaresAt,
    float fraction,
    int meanAt,
    int varianceAt,
    int weightAt)
    implements Serializable {
  public static BatchMoments of(Op.RunningStatistics op) {
    return new BatchMoments(
        op.mean().count(),
        op.count().offset(),
        op.sums().offset(),
        op.squares().offset(),
        op.fraction(),
        op.mean().offset(),
        op.variance().offset(),
        op.weight().offset());
  }

  /**
   * Adds the squares that lie between two reports' means, n m / (n + m) times their squared
   * distance, as in Chan's parallel variance. Plain sums of squares would cancel for a large mean.
   */
  void addSquaresBetween(float[] total, float[] next) {
    double n = total[countAt];
    double m = next[countAt];
    for (int c = 0; c < channels && n > 0 && m > 0; c++) {
      double distance = next[sumsAt + c] / m - total[sumsAt + c] / n;
      total[squaresAt + c] += (float) (distance * distance * n * m / (n + m));
    }
  }

  /** Returns the layer with its running sums where a state has them. */
  BatchMoments in(StateLayout state) {
    return new BatchMoments(
        channels,
        countAt,
        sumsAt,
        squaresAt,
        fraction,
        state.placeOf(meanAt),
        state.placeOf(varianceAt),
        state.placeOf(weightAt));
  }

  void copyRunningSums(float[] from, float[] to) {
    System.arraycopy(from, meanAt, to, meanAt, channels);
    System.arraycopy(from, varianceAt, to, varianceAt, channels);
    to[weightAt] = from[weightAt];
  }

  /** Does on the host what {@link Op.RunningStatistics} does on a device. */
  void updateRunningSums(float[] report, float[] weights) {
    float n = report[countAt];
    if (n < 2) {
      return;
    }
    for (int c = 0; c < channels; c++) {
      weights[meanAt + c] = fraction * weights[meanAt + c] + report[sumsAt + c] / n;
      weights[varianceAt + c] =
          fraction * weights[varianceAt + c] + report[squaresAt + c] / (n - 1);
    }
    weights[weightAt] = fraction * weights[weightAt] + 1;
  }
}
