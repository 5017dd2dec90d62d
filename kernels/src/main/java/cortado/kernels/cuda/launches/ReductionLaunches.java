package cortado.kernels.cuda.launches;

import static cortado.kernels.cuda.launches.Structs.walk;

import cortado.kernels.DataType;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.Walk;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import java.util.function.Consumer;

/** Launches the kernels of {@code reductions.cu}. */
public final class ReductionLaunches {
  private ReductionLaunches() {}

  public static void sum(LaunchPlan plan, Op.Sum op) {
    if (sumColumns(plan, op)) {
      return;
    }
    boolean floats = op.y().type() == DataType.FLOAT32;
    ReductionSplit split = floats ? splitOf(op).split() : splitOf(op);
    int[] results = walk(op.y(), op.firstTerms());
    int[] terms = walk(op.terms());
    String kernel = floats ? "sumTerms" : "sumIntegers";
    inStages(
        plan,
        split,
        op.y(),
        target ->
            plan.launch(kernel, split.threads(), split.struct(), results, terms, op.x(), target));
  }

  /** Returns false unless it is the gradient of a bias from values in bfloat16. */
  private static boolean sumColumns(LaunchPlan plan, Op.Sum op) {
    Tensor x = op.x();
    Tensor y = op.y();
    boolean suits =
        x.type() == DataType.BFLOAT16
            && x.rank() > 1
            && x.is(Layout.CHANNELS_LAST)
            && y.isDense()
            && y.count() == y.dim(1)
            && y.count() % 8 == 0
            && GpuMemory.areAligned(x, y);
    if (suits) {
      ReductionSplit split =
          ReductionSplit.whole(y.count() / 8, x.count() / y.count(), false).split();
      inStages(
          plan,
          split,
          y,
          target -> plan.launch("sumColumns", split.threads(), split.struct(), x, target));
    }
    return suits;
  }

  /** Takes a maximum, or its place. */
  public static void max(LaunchPlan plan, Op.Reduction op) {
    ReductionSplit split = splitOf(op);
    plan.launch(
        "maxTerms",
        split.threads(),
        split.struct(),
        walk(op.y(), op.firstTerms()),
        walk(op.terms()),
        op.x().type(),
        op instanceof Op.ArgMax,
        op instanceof Op.ArgMax place && place.last(),
        op.x(),
        op.y());
  }

  public static void cumulativeSum(LaunchPlan plan, Op.CumulativeSum op) {
    Tensor x = op.x();
    Tensor y = op.y();
    int axis = op.axis();
    plan.launch(
        "cumulativeSum",
        y.count() / y.dim(axis),
        walk(y.slice(axis, 0, 1), x.slice(axis, 0, 1)),
        y.dim(axis),
        y.stride(axis),
        x.stride(axis),
        op.reversed(),
        y.type(),
        x,
        y);
  }

  /**
   * Lets a reduction write to {@code y}, or, if it has several parts, to scratch memory of shape
   * [parts, results], which is then added up into {@code y} in y's memory order.
   */
  static void inStages(
      LaunchPlan plan, ReductionSplit split, Tensor y, Consumer<Object> firstStage) {
    if (split.parts() == 1) {
      firstStage.accept(y);
      return;
    }
    Scratch.Area partials = plan.scratchFloats((long) split.parts() * y.count());
    firstStage.accept(partials);
    ReductionSplit second = ReductionSplit.whole(y.count(), split.parts(), false);
    plan.launch("sumParts", second.threads(), second.struct(), walk(y), partials, y);
  }

  private static ReductionSplit splitOf(Op.Reduction op) {
    Walk order = Walk.over(op.terms());
    return ReductionSplit.whole(op.y().count(), order.count(), order.step(0) == 1);
  }
}
