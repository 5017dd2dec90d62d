package cortado.ml.internal.checkpoint;

import cortado.runtime.FloatSource;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What validation has found so far. Nothing changes it.
 *
 * @param best the place in {@code history} of the epoch that the fit would give
 * @param stopped whether patience has run out
 * @param weights those that the fit changes, after that epoch; empty if the fit gives its last
 *     epoch anyway
 */
public record EarlyStopping(List<Result> history, int best, boolean stopped, FloatSource weights) {
  public static final EarlyStopping NONE =
      new EarlyStopping(List.of(), -1, false, FloatSource.EMPTY);

  /** The metrics after an epoch, which counts from 1. */
  public record Result(int epoch, Map<String, Double> metrics) {}

  /**
   * Returns the state after one more result. If that is the best, its weights are still to come.
   */
  public EarlyStopping after(Result result, boolean beatsBest, int patience) {
    boolean better = beatsBest || patience == 0;
    return new EarlyStopping(
        Stream.concat(history.stream(), Stream.of(result)).toList(),
        better ? history.size() : best,
        !better && history.size() - best >= patience,
        better ? FloatSource.EMPTY : weights);
  }

  /** Returns the metrics of the best epoch, if there has been one. */
  public @Nullable Map<String, Double> bestMetrics() {
    return best < 0 ? null : history.get(best).metrics;
  }

  public EarlyStopping with(FloatSource bestWeights) {
    return new EarlyStopping(history, best, stopped, bestWeights);
  }
}
