package cortado.runtime.autograd;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Device;
import cortado.kernels.Layout;
import cortado.kernels.Literal;
import cortado.kernels.Operands;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.registry.Devices;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Computes values at once, on the host, from literals alone. Shape arithmetic runs here while a
 * program is planned, and so follows the same rules as the program would.
 */
public final class HostEvaluator {
  private HostEvaluator() {}

  /** Gives the computation a tape of its own. A tensor that nothing writes starts as zeros. */
  public static List<Literal> evaluateAll(Function<Tape, List<Value>> computation) {
    var tape = new Tape();
    List<Tensor> results =
        computation.apply(tape).stream().map(y -> y.in(Layout.ROW_MAJOR).tensor()).toList();
    try (var resources = new Resources()) {
      Device device = resources.add(Devices.openExactly("portable", 0));
      Backend backend = resources.add(device.open(1));
      Set<Buffer> bound = new HashSet<>();
      Consumer<Buffer> bind =
          buffer -> {
            if (bound.add(buffer)) {
              buffer.bind(resources.add(device.allocate(buffer.name(), buffer.bytes())));
            }
          };
      tape.literals()
          .forEach(
              (literal, buffer) -> {
                bind.accept(buffer);
                literal.upload(backend, Tensor.of(buffer, 0, literal.shape()));
              });
      for (Step step : tape.steps(Stage.FORWARD)) {
        Operands.of(step.op()).all().forEach(tensor -> bind.accept(tensor.buffer()));
        resources.add(backend.prepare(step.op(), step.engine())).run();
      }
      results.forEach(result -> bind.accept(result.buffer()));
      return results.stream().map(result -> Literal.download(backend, result)).toList();
    }
  }
}
