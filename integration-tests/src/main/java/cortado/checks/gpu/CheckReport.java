package cortado.checks.gpu;

import cortado.ml.NetModel;
import java.util.Locale;
import java.util.Map;

/** Prints findings as they come. A check goes on after a failure, to learn all that it can. */
final class CheckReport {
  private int failures;

  void expect(boolean holds, String finding) {
    failures += holds ? 0 : 1;
    System.out.println((holds ? "  ok      " : "  FAILED  ") + finding);
  }

  /** NaN fails. */
  void expectAtMost(String what, double value, double limit) {
    expect(value <= limit, String.format(Locale.ROOT, "%s: %.1e (limit %.1e)", what, value, limit));
  }

  /** Compares the losses and the weights of two fits. */
  void expectSameFit(String name, NetModel<?> model, NetModel<?> reference, double tolerance) {
    expectAtMost(
        name + ", losses",
        RelativeError.of(model.summary().lossHistory(), reference.summary().lossHistory()),
        tolerance);
    Map.Entry<String, Double> worst =
        RelativeError.ofWorstBlob(model.weights(), reference.weights());
    expectAtMost(name + ", worst blob " + worst.getKey(), worst.getValue(), tolerance);
  }

  /** Prints what is neither right nor wrong, such as a speed. */
  void note(String text) {
    System.out.println("          " + text);
  }

  int failures() {
    return failures;
  }
}
