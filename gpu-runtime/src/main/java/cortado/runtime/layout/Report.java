package cortado.runtime.layout;

import cortado.runtime.BadInputException;
import cortado.runtime.autograd.Ratio;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The meaning of the few floats that a forward pass leaves for the host: sums and counts, which
 * {@link #merge} joins across workers, and fault flags. The layout does not depend on the number of
 * rows.
 */
public record Report(
    int size,
    List<Term> losses,
    Map<String, Ratio> metrics,
    List<Fault> faults,
    List<BatchMoments> moments)
    implements Serializable {
  /** One weighted part of the total loss. */
  public record Term(String layer, float weight, Ratio ratio) implements Serializable {}

  /** A flag that holds the offending index, or 0. */
  public record Fault(int at, String layer, String what, int least, int limit)
      implements Serializable {}

  public double loss(float[] values) {
    return losses.stream().mapToDouble(term -> term.weight * term.ratio.of(values)).sum();
  }

  /**
   * Makes {@code total} the report of its own rows and those of {@code next}. Any floats after the
   * layout's are added too.
   */
  public void merge(float[] total, float[] next) {
    moments.forEach(layer -> layer.addSquaresBetween(total, next));
    for (int i = 0; i < total.length; i++) {
      total[i] += next[i];
    }
  }

  /**
   * Sets BatchNorm's running sums in {@code state} to those in the state {@code start}, updated
   * with each report in turn.
   */
  public void replayRunningSums(
      StateLayout layout, float[] start, List<float[]> reports, float[] state) {
    List<BatchMoments> layers = moments.stream().map(layer -> layer.in(layout)).toList();
    layers.forEach(layer -> layer.copyRunningSums(start, state));
    reports.forEach(report -> layers.forEach(layer -> layer.updateRunningSums(report, state)));
  }

  /**
   * Checks a worker's report, lets {@code allSum} replace it with all workers' sum, and checks
   * that.
   */
  public void deliver(float[] values, long step, Consumer<float[]> allSum) {
    requireNoFault(values, step);
    allSum.accept(values);
    requireFiniteLoss(values, step);
  }

  public void requireNoFault(float[] values, long step) {
    for (Fault fault : faults) {
      if (values[fault.at] != 0) {
        throw new BadInputException(
            "layer \"%s\" got the %s %s at step %d; expected a whole number from %d to %d"
                .formatted(
                    fault.layer,
                    fault.what,
                    BadInputException.number(values[fault.at]),
                    step,
                    fault.least,
                    fault.limit - 1));
      }
    }
  }

  private void requireFiniteLoss(float[] values, long step) {
    for (Term term : losses) {
      if (!Double.isFinite(term.ratio.sum(values))) {
        throw new BadInputException(
            "the loss of layer \"%s\" is %s at step %d; expected a finite number. Lower learningRate or scale the inputs"
                .formatted(term.layer, term.ratio.sum(values), step));
      }
    }
  }
}
