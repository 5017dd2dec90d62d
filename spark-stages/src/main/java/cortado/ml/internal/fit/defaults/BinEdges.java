package cortado.ml.internal.fit.defaults;

import cortado.ml.internal.input.statistics.Distribution;
import cortado.ml.internal.input.statistics.RowSample;
import cortado.runtime.model.Bins;
import cortado.runtime.model.PerceptronInputs;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.IntStream;

/** Chooses the edges of the default net's {@link Bins} from a sample of the features. */
final class BinEdges {
  private static final int MOST_BINS = 48;
  private static final int LEAST_ROWS_PER_BIN = 40;

  /** More features are seldom columns with thresholds of their own, and would slow each step. */
  private static final int MOST_FEATURES = 200;

  /** In scaled units. A steeper ramp would magnify rounding. */
  private static final double LEAST_WIDTH = 0x1p-12;

  private BinEdges() {}

  /** Returns nothing if the features are too many, the rows too few, or all features flags. */
  static Optional<Bins> of(RowSample sample, Scaling scaling, long rows) {
    int count = (int) Math.min(rows / LEAST_ROWS_PER_BIN, MOST_BINS);
    if (sample.width() > MOST_FEATURES || count < 2) {
      return Optional.empty();
    }
    var bins =
        new Bins(
            IntStream.range(0, sample.width())
                .mapToObj(i -> edges(sample.at(i), scaling, i, count))
                .toList());
    return bins.count() < 2 ? Optional.empty() : Optional.of(bins);
  }

  /**
   * The edges are quantiles in which a value counts by the root of its weight. A value that fills
   * most rows then leaves bins for the others, and a frequent one still gets its own.
   */
  private static double[] edges(Distribution values, Scaling scaling, int feature, int count) {
    double total =
        IntStream.range(0, values.size()).mapToDouble(i -> Math.sqrt(values.weight(i))).sum();
    var edges = new TreeSet<Double>();
    edges.add(0.0);
    double below = 0;
    for (int i = 0; i < values.size(); i++) {
      double above = below + Math.sqrt(values.weight(i)) / total * count;
      // Plus a little, so that a tie falls the same way however the weights are scaled.
      boolean quantile = Math.floor(above + 1e-6) > Math.floor(below + 1e-6);
      below = above;
      double edge = scaling.scaled(feature, values.value(i));
      edge = Math.max(-PerceptronInputs.BOUND, Math.min(edge, PerceptronInputs.BOUND));
      if ((quantile || i == 0 || values.size() <= count)
          && edges.subSet(edge - LEAST_WIDTH, edge + LEAST_WIDTH).isEmpty()) {
        edges.add(edge);
      }
    }
    return edges.stream().mapToDouble(edge -> edge).toArray();
  }
}
