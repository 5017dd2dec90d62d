package cortado.ml.internal.input.statistics;

import cortado.runtime.model.Spread;
import java.io.Serializable;
import java.util.Arrays;

/** The weighted mean and variance of each value of a column. */
final class Moments implements Serializable {
  private static final long serialVersionUID = 1;

  private final double[] means;
  private final double[] squares;
  private double total;

  Moments(int width) {
    means = new double[width];
    squares = new double[width];
  }

  /**
   * Welford's update, which loses no digits far from 0 and gives a constant exactly no variance.
   */
  void add(double[] values, double weight) {
    total += weight;
    double share = weight / total;
    for (int i = 0; i < means.length; i++) {
      double gap = values[i] - means[i];
      means[i] += share * gap;
      squares[i] += weight * (1 - share) * gap * gap;
    }
  }

  void add(Moments other) {
    if (other.total == 0) {
      return;
    }
    total += other.total;
    double share = other.total / total;
    for (int i = 0; i < means.length; i++) {
      double gap = other.means[i] - means[i];
      means[i] += share * gap;
      squares[i] += other.squares[i] + other.total * (1 - share) * gap * gap;
    }
  }

  /** A mean that is 0 but for rounding becomes 0, or it would depend on the order of the rows. */
  Spread spread() {
    double[] deviations = Arrays.stream(squares).map(sum -> Math.sqrt(sum / total)).toArray();
    double[] centres = new double[means.length];
    Arrays.setAll(centres, i -> Math.abs(means[i]) < 1e-7 * deviations[i] ? 0 : means[i]);
    return new Spread(centres, deviations);
  }
}
