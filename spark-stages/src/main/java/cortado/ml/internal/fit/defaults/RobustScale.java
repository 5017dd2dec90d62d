package cortado.ml.internal.fit.defaults;

import cortado.ml.internal.input.statistics.Distribution;
import cortado.ml.internal.input.statistics.RowSample;
import cortado.runtime.model.PerceptronInputs;
import java.util.stream.IntStream;

/**
 * One feature's scaling, taken from quantiles so that no few cells decide it.
 *
 * @param scale 0 if the feature never varies
 * @param reach the greatest distance from the centre, leaving outliers out
 * @param cutOff the share of the rows that are no outliers, but lie beyond the net's bound
 */
record RobustScale(double centre, double scale, double reach, double cutOff) {
  /** Outliers lie beyond a distance that is this many times the one below it. */
  private static final double GAP = 10;

  /** Beyond a gap, more than this share of the rows with more than so many values are a cluster. */
  private static final double MOST_OUTLIER_SHARE = 0.005;

  private static final int MOST_OUTLIER_VALUES = 3;

  /** However long the tail, the median distance stays at least 1 over this. */
  private static final double MOST_MEDIAN_DISTANCES = 8;

  /** A rare flag would otherwise become a huge input. */
  private static final double LEAST_SHARE = 0.25;

  /** So many values, within a hundredth of their distance from the median, are the real ones. */
  private static final int LEAST_CLUSTER = 8;

  static RobustScale of(RowSample sample, int index) {
    if (sample.isConstant(index)) {
      return new RobustScale(sample.at(index).median(), 0, 0, 0);
    }
    Distribution values = withoutStandIn(sample.at(index));
    double centre = values.median();
    double farthest = sample.reach(index, centre);
    Distribution distances = values.distancesFrom(centre);
    if (distances.size() == 0) {
      return new RobustScale(centre, farthest * Math.sqrt(LEAST_SHARE), farthest, 0);
    }
    double median = distances.median();
    double total = values.total();
    double all = distances.total();
    double reach = median;
    double weight = 0;
    double squares = 0;
    int count = 0;
    for (; count < distances.size(); count++) {
      double distance = distances.value(count);
      if (distance > GAP * reach
          && (all - weight <= MOST_OUTLIER_SHARE * total
              || distances.size() - count <= MOST_OUTLIER_VALUES)) {
        break;
      }
      reach = Math.max(reach, distance);
      weight += distances.weight(count);
      squares += distances.weight(count) * distance * distance;
    }
    if (farthest <= GAP * reach) {
      reach = farthest;
    }
    double deviation = Math.sqrt(squares / weight * Math.max(all / total, LEAST_SHARE));
    double scale =
        Math.min(
            Math.max(deviation, reach / PerceptronInputs.BOUND), MOST_MEDIAN_DISTANCES * median);
    double cutOff =
        IntStream.range(0, count)
            .filter(i -> distances.value(i) > PerceptronInputs.BOUND * scale)
            .mapToDouble(distances::weight)
            .sum();
    return new RobustScale(centre, scale, reach, cutOff / total);
  }

  /** Leaves the median out if it is a common stand-in for "none", as 0 is among timestamps. */
  private static Distribution withoutStandIn(Distribution values) {
    double median = values.median();
    Distribution others = values.without(median);
    double rival = others.median();
    return others.size() >= LEAST_CLUSTER
            && others.distancesFrom(rival).median() < Math.abs(rival - median) / 100
            && others.total() <= values.total() * 0.75
        ? others
        : values;
  }
}
