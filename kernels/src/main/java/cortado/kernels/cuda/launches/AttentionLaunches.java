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
  private final Op.Heads heads;
  private final Tensor q;
  private final Tensor offsets;
  private final Tensor logSums;
  private final @Nullable Tensor bias;
  private final @Nullable Tensor key;

  private AttentionLaunches(
      LaunchPlan plan,
      Op.Heads heads,
      Tensor q,
      Tensor offsets,
      Tensor logSums,
      @Nullable Tensor bias,
      @Nullable Tensor key) {
    this.bias = bias;
    this.key = key;
    this.plan = plan;
    this.heads = heads;
    this.q = q;
    this.offsets = offsets;
    this.logSums = logSums;
  }

  public static void forward(LaunchPlan plan, Op.Attention op) {
    var launches =
        new AttentionLaunches(
            plan, op.heads(), op.q(), op.offsets(), op.logSums(), op.bias(), op.key());
    launches.logSums(op.k());
    launches.product(false, op.q(), op.k(), null, op.v(), op.y());
  }

  public static void gradient(LaunchPlan plan, Op.AttentionGradient op) {
    var launches =
        new AttentionLaunches(
            plan, op.heads(), op.q(), op.offsets(), op.logSums(), op.bias(), op.key());
    int count = op.logSums().count();
    Scratch.Area dots = plan.scratchFloats(count);
    plan.launch("attentionDots", count, count, op.heads().size(op.q()), op.y(), op.dy(), dots);
    launches.product(
        false, op.q(), op.k(), new Slopes(op.dy(), op.v(), dots, op.biasTerms()), op.k(), op.dq());
    launches.product(
        true, op.k(), op.q(), new Slopes(op.v(), op.dy(), dots, null), op.q(), op.dk());
    launches.product(true, op.k(), op.q(), null, op.dy(), op.dv());
  }

  private void logSums(Tensor k) {
    plan.include(new Op.Fill(0, logSums));
    plan.launch(
        "attentionLogSums",
        threads(1),
        struct(),
        heads.scale(q),
        q.stride(0),
        k.stride(0),
        q,
        k,
        offsets,
        bias,
        logSums);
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
        threads(RowLaunches.squares(heads.size(q))),
        struct(),
        heads.scale(q),
        heads.dropout(),
        transposed,
        Stream.of(a, b, c, d, terms).mapToInt(t -> t == null ? 0 : t.stride(0)).toArray(),
        a,
        b,
        c,
        d,
        terms,
        offsets,
        logSums,
        bias,
        key,
        slopes == null ? null : slopes.dots,
        y,
        biasTerms);
  }

  /** A launch needs one block even if there is no row. */
  private long threads(int parts) {
    return Math.max(offsets.count() - 1L, 1) * squares() * heads.count() * parts * Launch.BLOCK;
  }

  private int squares() {
    return RowLaunches.squares(Math.max(heads.longest(), 1));
  }

  private int[] struct() {
    return Structs.heads(heads, q, offsets, bias, squares());
  }

  /** The factor {@code c d^T - dots}, which turns probabilities into the scores' gradient. */
  private record Slopes(Tensor c, Tensor d, Scratch.Area dots, @Nullable Tensor biasTerms) {}
}
