package cortado.kernels.cuda.launches;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.Launch;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of {@code attention.cu}. */
public final class AttentionLaunches {
  private final LaunchPlan plan;
  private final Op.Attention op;

  private AttentionLaunches(LaunchPlan plan, Op.Attention op) {
    this.plan = plan;
    this.op = op;
  }

  public static void forward(LaunchPlan plan, Op.Attention op) {
    var launches = new AttentionLaunches(plan, op);
    launches.computeLogSums();
    launches.product(false, op.q(), op.k(), null, op.v(), op.y());
  }

  public static void gradient(LaunchPlan plan, Op.AttentionGradient op) {
    var launches = new AttentionLaunches(plan, op.forward());
    int count = op.logSums().count();
    Scratch.Area dots = plan.scratchFloats(count);
    plan.launch("attentionDots", count, count, op.heads().size(op.q()), op.y(), op.dy(), dots);
    launches.product(
        false, op.q(), op.k(), new Slopes(op.dy(), op.v(), dots, op.biasTerms()), op.k(), op.dq());
    launches.product(
        true, op.k(), op.q(), new Slopes(op.v(), op.dy(), dots, null), op.q(), op.dk());
    launches.product(true, op.k(), op.q(), null, op.dy(), op.dv());
  }

  private void computeLogSums() {
    plan.include(new Op.Fill(0, op.logSums()));
    plan.launch(
        "attentionLogSums",
        threads(1),
        struct(),
        op.heads().scale(op.q()),
        op.q().stride(0),
        op.k().stride(0),
        op.q(),
        op.k(),
        op.offsets(),
        op.bias(),
        op.logSums());
  }

  private void product(
      boolean transposed, Tensor a, Tensor b, @Nullable Slopes slopes, Tensor terms, Tensor y) {
    Tensor c = slopes == null ? null : slopes.c;
    Tensor d = slopes == null ? null : slopes.d;
    Tensor biasTerms = slopes == null ? null : slopes.biasTerms;
    if (biasTerms != null) {
      plan.include(new Op.Fill(0, biasTerms));
    }
    plan.include(new Op.Fill(0, y));
    plan.launch(
        "attentionProduct",
        threads(RowLaunches.squares(op.heads().size(op.q()))),
        struct(),
        op.heads().scale(op.q()),
        op.heads().dropout(),
        transposed,
        Stream.of(a, b, c, d, terms).mapToInt(t -> t == null ? 0 : t.stride(0)).toArray(),
        a,
        b,
        c,
        d,
        terms,
        op.offsets(),
        op.logSums(),
        op.bias(),
        op.key(),
        slopes == null ? null : slopes.dots,
        y,
        biasTerms);
  }

  /** A launch needs one block even if there is no row. */
  private long threads(int parts) {
    return Math.max(op.offsets().count() - 1L, 1)
        * squares()
        * op.heads().count()
        * parts
        * Launch.BLOCK;
  }

  private int squares() {
    return RowLaunches.squares(Math.max(op.heads().longest(), 1));
  }

  private int[] struct() {
    return Structs.heads(op.heads(), op.q(), op.offsets(), op.bias(), squares());
  }

  /** The factor {@code c d^T - dots}, which turns probabilities into the scores' gradient. */
  private record Slopes(Tensor c, Tensor d, Scratch.Area dots, @Nullable Tensor biasTerms) {}
}
