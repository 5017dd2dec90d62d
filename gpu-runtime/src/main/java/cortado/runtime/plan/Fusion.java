package cortado.runtime.plan;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Step;
import java.util.BitSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Joins a product or a batch normalisation with the GELU, residual sum, rectifier and rectifier's
 * gradient that follow it, so that its result is written once. The joined step keeps the first
 * one's place.
 */
final class Fusion {
  private static final Set<UnaryFunction.Kind> GELUS =
      Set.of(UnaryFunction.Kind.GELU, UnaryFunction.Kind.GELU_TANH);

  private final boolean fusesGelu;
  private final List<Step> steps;
  private final Uses uses;
  private final BitSet absorbed = new BitSet();

  private Fusion(Plan plan, boolean fusesGelu) {
    this.fusesGelu = fusesGelu;
    steps = plan.steps();
    uses = new Uses(plan);
  }

  static void apply(Plan plan, boolean fusesGelu) {
    var fusion = new Fusion(plan, fusesGelu);
    int start = 0;
    for (Stage stage : Stage.values()) {
      List<Step> own = plan.tape.steps(stage);
      int end = start + own.size();
      own.clear();
      for (int i = start; i < end; i++) {
        if (!fusion.absorbed.get(i)) {
          own.add(fusion.extended(i, end));
        }
      }
      start = end;
    }
  }

  /** Returns a step together with as many of its followers, before {@code end}, as it can take. */
  private Step extended(int index, int end) {
    Step step = steps.get(index);
    if (!(step.op() instanceof Op.Fusable first)) {
      return step;
    }
    Op.FusedEpilogue joined = Op.FusedEpilogue.plain(first);
    while (true) {
      Tensor y = joined.result();
      List<Integer> readers = uses.readers(y.buffer());
      boolean passesOn =
          readers.size() == 1
              && readers.get(0) < end
              && !absorbed.get(readers.get(0))
              && uses.isWrittenOnceWhole(y)
              && !uses.isVisible(y.buffer());
      Op.FusedEpilogue longer =
          passesOn ? with(joined, steps.get(readers.get(0)).op(), index) : null;
      if (longer == null) {
        return joined.rest().isEmpty() ? step : new Step(step.layer(), joined, step.engine());
      }
      absorbed.set(readers.get(0));
      joined = longer;
    }
  }

  private Op.@Nullable FusedEpilogue with(Op.FusedEpilogue op, Op next, int index) {
    Tensor y = op.result();
    Operands operands = Operands.of(next);
    if (operands.outputs().size() != 1 || op.gate() != null) {
      return null;
    }
    Tensor target = operands.outputs().get(0);
    List<Tensor> others =
        operands.inputs().stream().filter(t -> !t.buffer().equals(y.buffer())).toList();
    // The follower may see the same memory under another shape, as long as it keeps the order.
    boolean aligned =
        target.count() == y.count()
            && uses.isWrittenOnceWhole(target)
            && operands.inputs().stream().allMatch(target::isLaidOutLike);
    boolean ready =
        others.stream().flatMap(t -> uses.writers(t.buffer()).stream()).allMatch(at -> at < index);
    if (!aligned || !ready) {
      return null;
    }
    var moved = (Op.Fusable) Operands.replace(op.first(), t -> t.equals(y) ? y.at(target) : t);
    if (next instanceof Op.Unary unary && GELUS.contains(unary.f().kind())) {
      boolean fits = fusesGelu && moved instanceof Op.MatMul && op.rest().isEmpty();
      return fits ? new Op.FusedEpilogue(moved, unary.f(), null, false, null) : null;
    }
    if (next instanceof Op.Binary sum
        && sum.f() == BinaryFunction.ADD
        && op.addend() == null
        && !op.rectifies()) {
      return new Op.FusedEpilogue(moved, op.activation(), y.at(others.get(0)), false, null);
    }
    if (next instanceof Op.Unary unary && unary.f().kind() == UnaryFunction.Kind.RELU) {
      return new Op.FusedEpilogue(moved, op.activation(), op.addend(), true, null);
    }
    if (next instanceof Op.UnaryGradient gradient
        && gradient.f().kind() == UnaryFunction.Kind.RELU
        && others.contains(gradient.saved())) {
      return new Op.FusedEpilogue(
          moved, op.activation(), op.addend(), op.rectifies(), y.at(gradient.saved()));
    }
    return null;
  }
}
