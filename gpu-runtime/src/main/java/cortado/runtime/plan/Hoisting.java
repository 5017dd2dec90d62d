package cortado.runtime.plan;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Backend;
import cortado.kernels.Buffer;
import cortado.kernels.Constants;
import cortado.kernels.Kernel;
import cortado.kernels.Memory;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Step;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Takes out of a program the operations on fixed weights alone, such as folding a BatchNorm into a
 * convolution. They run once, and every program on those weights shares their results.
 */
final class Hoisting {
  private Hoisting() {}

  /** Moves the {@code allowed} ones from the forward stage to {@link Plan#hoisted}. */
  static void apply(Plan plan, Predicate<Op> allowed) {
    var uses = new Uses(plan);
    if (!uses.writers(plan.weights).isEmpty()) {
      return;
    }
    Set<Buffer> fixed = new HashSet<>(List.of(plan.weights));
    plan.hoisted.forEach(step -> fixed.add(Operands.of(step.op()).outputs().get(0).buffer()));
    Map<Buffer, Step> numbers = new HashMap<>();
    List<Step> forward = plan.tape.steps(Stage.FORWARD);
    for (Step step : forward) {
      Operands operands = Operands.of(step.op());
      Tensor y = operands.written().get(0);
      if (operands.written().size() > 1
          || operands.outputs().isEmpty()
          || !uses.isWrittenOnceWhole(y)
          || uses.isVisible(y.buffer())) {
        continue;
      }
      List<Buffer> sources = operands.inputs().stream().map(Tensor::buffer).toList();
      if (step.op() instanceof Op.Fill && y.count() == 1) {
        if (allowed.test(step.op())) {
          numbers.put(y.buffer(), step);
        }
      } else if (sources.stream().allMatch(b -> fixed.contains(b) || numbers.containsKey(b))
          // What grows with the batch would be kept once for each batch size.
          && operands.inputs().stream()
              .anyMatch(x -> fixed.contains(x.buffer()) && x.isDense() && x.count() >= y.count())
          && allowed.test(step.op())) {
        for (Buffer source : sources) {
          if (fixed.add(source)) {
            plan.hoisted.add(requireNonNull(numbers.get(source)));
          }
        }
        fixed.add(y.buffer());
        plan.hoisted.add(step);
      }
    }
    forward.removeAll(new HashSet<>(plan.hoisted));
  }

  /** Returns a test for the operations that are like those which a plan has hoisted. */
  static Predicate<Op> like(Plan plan) {
    Set<String> signatures =
        plan.hoisted.stream().map(step -> signature(step.op())).collect(Collectors.toSet());
    return op -> signatures.contains(signature(op));
  }

  static void bind(Plan plan, Constants constants, Backend backend) {
    // Equal operations on the same memory give equal results, whichever plan they come from.
    for (Step step : plan.hoisted) {
      Operands operands = Operands.of(step.op());
      Buffer y = operands.outputs().get(0).buffer();
      Object key =
          List.of(
              signature(step.op()),
              operands.inputs().stream().map(x -> x.buffer().memory()).toList());
      Memory memory =
          constants.get(
              key,
              y.bytes(),
              fresh -> {
                y.bind(fresh);
                try (Kernel kernel = backend.prepare(step.op(), step.engine())) {
                  kernel.run();
                  backend.synchronize();
                }
              });
      y.bindConstant(memory, constants);
    }
  }

  /** Describes an operation and its views, but not their buffers. */
  private static String signature(Op op) {
    return Operands.replace(op, t -> t.in(new Buffer("", t.type()))).toString();
  }
}
