package cortado.ml.internal.distributed.journal;

import static java.util.Objects.requireNonNull;

import cortado.ml.internal.metrics.Measure;
import cortado.runtime.BadInputException;
import cortado.runtime.autograd.Ratio;
import cortado.runtime.data.Field;
import cortado.runtime.exec.ValidationTask;
import cortado.runtime.layout.Report;
import java.io.Serializable;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * How the workers measure the net on held-out rows at each epoch's end, and when the driver stops.
 *
 * @param fields a row's columns: the task's inputs and then, with a measure, the label and the
 *     weight
 * @param measure null if the net's own loss and accuracy are all there is
 * @param patience 0 to train to the end and keep the last epoch
 */
public record Validation(
    ValidationTask task,
    List<Field> fields,
    @Nullable Measure measure,
    String metric,
    int patience,
    double tolerance)
    implements Serializable {
  /** Refuses a metric that this net does not have. */
  public Validation checked() {
    Set<String> known = metrics(new double[size()], 1).keySet();
    if (!known.contains(metric)) {
      throw new BadInputException(
          "validationMetric is \"" + metric + "\"; expected one of " + String.join(", ", known));
    }
    return this;
  }

  /** Returns the number of sums: those of the net's report, and then the measure's. */
  public int size() {
    return report().size() + (measure == null ? 0 : measure.size());
  }

  Map<String, Double> metrics(double[] sums, long rows) {
    Map<String, Double> metrics = new LinkedHashMap<>();
    metrics.put(
        "loss",
        report().losses().stream()
            .mapToDouble(term -> term.weight() * mean(term.ratio(), sums, rows))
            .sum());
    report().metrics().values().forEach(ratio -> metrics.put("accuracy", mean(ratio, sums, rows)));
    if (measure != null) {
      metrics.putAll(measure.metrics(Arrays.copyOfRange(sums, report().size(), sums.length)));
    }
    return metrics;
  }

  /** A metric that is NaN, as an area is without both classes, could never pick an epoch. */
  boolean beats(Map<String, Double> metrics, @Nullable Map<String, Double> best) {
    double value = requireNonNull(metrics.get(metric));
    if (Double.isNaN(value) && patience > 0) {
      throw new BadInputException(
          metric
              + " is not defined on the validation rows; expected more of them, or another"
              + " validationMetric");
    }
    return best == null
        || (value - requireNonNull(best.get(metric))) * (Measure.isLargerBetter(metric) ? 1 : -1)
            > tolerance;
  }

  private Report report() {
    return task.blueprint().report();
  }

  /**
   * A loss that the net leaves undivided is given for each row, so that no batch size shows in it.
   */
  private static double mean(Ratio ratio, double[] sums, long rows) {
    return sums[ratio.sumAt()]
        / (sums[ratio.countAt()] > 0 ? sums[ratio.countAt()] : (double) rows);
  }
}
