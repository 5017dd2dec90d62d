package cortado.runtime.plan;

import cortado.runtime.graph.Ratio;
import cortado.runtime.spec.BadInputException;
import java.io.Serializable;
import java.util.List;
import java.util.Map;

/**
 * The meaning of the few floats that a forward pass leaves for the host: sums and counts, which may
 * be added across workers, and fault flags. The layout does not depend on the number of rows.
 */
public record Report(int size, List<Term> losses, Map<String, Ratio> metrics, List<Fault> faults)
    implements Serializable {
  /** One weighted part of the total loss. */
  public record Term(String layer, float weight, Ratio ratio) implements Serializable {}

  /** A flag that holds the offending index, or 0. */
  public record Fault(int at, String layer, String what, int limit) implements Serializable {}

  public double loss(float[] values) {
    return losses.stream().mapToDouble(term -> term.weight * term.ratio.of(values)).sum();
  }

  /** Checks a worker's report, and replaces it with the sum over all workers. */
  void deliver(float[] values, long step, Exchange exchange) {
    requireNoFault(values, step);
    exchange.sumReport(values);
    requireFiniteLoss(values, step);
  }

  private void requireNoFault(float[] values, long step) {
    for (Fault fault : faults) {
      if (values[fault.at] != 0) {
        throw new BadInputException(
            "layer \"%s\" got the %s %s at step %d; expected a whole number from 0 to %d"
                .formatted(
                    fault.layer,
                    fault.what,
                    BadInputException.number(values[fault.at]),
                    step,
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
