package cortado.runtime.plan;

import cortado.kernels.Bfloat16Operands;
import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Stage;
import cortado.runtime.autograd.Step;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

/**
 * Stores activations as bfloat16 where the backend's products would round them anyway, and gives
 * those products rounded copies of their other factors. A <i>product</i> here is any step that
 * wants an input in bfloat16.
 *
 * <p>A buffer is narrowed if all its steps allow that, and either only products read it or it lies
 * between two products of one pass. Inputs, outputs, losses and indices therefore stay floats.
 */
final class Narrowing {
  private final Plan plan;
  private final Function<Step, Bfloat16Operands> backend;
  private final Map<Buffer, Buffer> narrowed = new HashMap<>();

  /** The rounded copies that are still up to date, by the range or the view that they hold. */
  private final Map<Tensor, Tensor> copies = new HashMap<>();

  private Narrowing(Plan plan, Function<Step, Bfloat16Operands> backend) {
    this.plan = plan;
    this.backend = backend;
  }

  /** Returns whether the plan has any product. */
  static boolean apply(Plan plan, Function<Step, Bfloat16Operands> backend) {
    if (plan.steps().stream().allMatch(step -> backend.apply(step).wanted().isEmpty())) {
      return false;
    }
    var narrowing = new Narrowing(plan, backend);
    narrowing.choose();
    for (Stage stage : Stage.values()) {
      List<Step> steps = plan.tape.steps(stage);
      List<Step> before = List.copyOf(steps);
      steps.clear();
      before.forEach(step -> narrowing.rewrite(step, steps));
    }
    return true;
  }

  private void choose() {
    Set<Buffer> chosen = new HashSet<>();
    Set<Buffer> readWide = new HashSet<>();
    Set<Buffer> floats = plan.results();
    floats.addAll(plan.external());
    floats.addAll(plan.tape.literals().values());
    for (Step step : plan.steps()) {
      Bfloat16Operands offer = backend.apply(step);
      Operands operands = Operands.of(step.op());
      offer.wanted().forEach(tensor -> chosen.add(tensor.buffer()));
      readWide.addAll(buffersBeside(operands.read(), offer.wanted()));
      floats.addAll(buffersBeside(operands.all(), offer.allowed()));
    }
    chosen.removeAll(readWide);
    for (Stage stage : Stage.values()) {
      List<Step> steps = new ArrayList<>(plan.tape.steps(stage));
      Set<Buffer> between = reachedFromProducts(steps, Operands::read, Operands::written);
      Collections.reverse(steps);
      between.retainAll(reachedFromProducts(steps, Operands::written, Operands::read));
      chosen.addAll(between);
    }
    chosen.removeAll(floats);
    chosen.forEach(wide -> narrowed.put(wide, new Buffer(wide.name(), DataType.BFLOAT16)));
  }

  /** Follows the operands that may be bfloat16, through steps in the order given. */
  private Set<Buffer> reachedFromProducts(
      List<Step> steps,
      Function<Operands, List<Tensor>> from,
      Function<Operands, List<Tensor>> to) {
    Set<Buffer> reached = new HashSet<>();
    for (Step step : steps) {
      Bfloat16Operands offer = backend.apply(step);
      Operands operands = Operands.of(step.op());
      if (!offer.wanted().isEmpty()
          || from.apply(operands).stream()
              .anyMatch(t -> offer.allowed().contains(t) && reached.contains(t.buffer()))) {
        to.apply(operands).stream()
            .filter(offer.allowed()::contains)
            .forEach(tensor -> reached.add(tensor.buffer()));
      }
    }
    return reached;
  }

  /** The backend is asked again, since what it wants may depend on the types that it now has. */
  private void rewrite(Step step, List<Step> steps) {
    Op stored = Operands.replace(step.op(), this::stored);
    Set<Tensor> wanted = backend.apply(with(step, stored)).wanted();
    Op op =
        Operands.replace(
            stored,
            t -> t.type() == DataType.FLOAT32 && wanted.contains(t) ? rounded(t, step, steps) : t);
    steps.add(with(step, op));
    for (Tensor y : Operands.of(op).written()) {
      copies
          .keySet()
          .removeIf(
              x -> x.buffer().equals(y.buffer()) && x.offset() < y.end() && y.offset() < x.end());
    }
  }

  private Tensor stored(Tensor tensor) {
    Buffer narrow = narrowed.get(tensor.buffer());
    return narrow == null ? tensor : tensor.in(narrow);
  }

  /** A dense tensor is copied as a vector, which then serves its transpose too. */
  private Tensor rounded(Tensor x, Step reader, List<Step> steps) {
    Tensor source = x.isDense() ? Tensor.of(x.buffer(), x.offset(), Shape.of(x.count())) : x;
    Tensor copy =
        copies.computeIfAbsent(
            source,
            unused -> {
              Tensor y = source.like(new Buffer(x.buffer() + " rounded", DataType.BFLOAT16));
              steps.add(with(reader, new Op.Cast(source, y)));
              return y;
            });
    return x.isDense() ? x.at(copy) : copy;
  }

  private static Step with(Step step, Op op) {
    return new Step(step.layer(), op, step.engine());
  }

  private static List<Buffer> buffersBeside(List<Tensor> tensors, Set<Tensor> exempt) {
    return tensors.stream().filter(t -> !exempt.contains(t)).map(Tensor::buffer).toList();
  }
}
