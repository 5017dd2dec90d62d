package cortado.kernels.cuda.launches;

import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Precision;
import cortado.kernels.cuda.exec.Algorithm;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of {@code flash_attention.cu}. */
public final class FlashAttentionLaunches {
  /** A warp takes so many tokens, as in {@code fragments.cuh}. */
  private static final int TOKENS = 16;

  private static final int WARP = 32;
  private static final int GRADIENTS = 3;

  /** In a longer row, a warp takes several tiles in turn. */
  private static final int MAX_TILES = 64;

  /** Sixteen bytes of bfloat16. */
  private static final int ALIGNMENT = 8;

  private final LaunchPlan plan;
  private final Op.Attention op;
  private final Precision precision;

  private FlashAttentionLaunches(LaunchPlan plan, Op.Attention op, Precision precision) {
    Algorithm.require(plan.backend().device().hasTensorCores(), "compute capability 8");
    Algorithm.require(op.q().type() == op.k().type() && op.q().type() == op.v().type(), "one type");
    this.plan = plan;
    this.op = op;
    this.precision = precision;
  }

  /** For an operation that it {@link #takes}. It declines on an older GPU. */
  public static Algorithm algorithm(Op op, Precision lowest) {
    return new Algorithm(
        "tensor cores " + lowest,
        plan -> {
          var launches = new FlashAttentionLaunches(plan, forwardOf(op), lowest);
          if (op instanceof Op.AttentionGradient gradient) {
            launches.gradient(gradient);
          } else {
            launches.launch("flashAttention", 1, launches.op.y(), launches.op.logSums());
          }
        });
  }

  /** Whether it is an attention or its gradient, with shapes that suit the kernels. */
  public static boolean takes(Op op) {
    if (!(op instanceof Op.Attention || op instanceof Op.AttentionGradient)) {
      return false;
    }
    Op.Attention forward = forwardOf(op);
    int size = forward.heads().size(forward.q());
    return (size == 32 || size == 64)
        && GRADIENTS * warps(forward) < Integer.MAX_VALUE
        && Operands.of(op).all().stream()
            .filter(t -> t.shape().equals(forward.q().shape()))
            .allMatch(t -> t.offset() % ALIGNMENT == 0 && t.stride(0) % ALIGNMENT == 0);
  }

  private void gradient(Op.AttentionGradient g) {
    Algorithm.require(g.dy().type() == g.q().type(), "one type");
    int count = g.logSums().count();
    Scratch.Area dots = plan.scratchFloats(count);
    plan.launch("flashAttentionDots", count, count, g.heads().size(g.q()), g.y(), g.dy(), dots);
    if (g.biasTerms() != null) {
      plan.include(new Op.Fill(0, g.biasTerms()));
    }
    launch(
        "flashAttentionGradient",
        GRADIENTS,
        g.dy(),
        g.logSums(),
        dots,
        g.dq(),
        g.dk(),
        g.dv(),
        g.biasTerms());
  }

  private void launch(String kernel, int parts, @Nullable Object... rest) {
    boolean narrow = op.q().type() == DataType.BFLOAT16;
    List<@Nullable Object> arguments = new ArrayList<>();
    if (!narrow) {
      arguments.add(precision == Precision.FP32);
    }
    arguments.addAll(
        Arrays.asList(
            Structs.heads(op.heads(), op.q(), op.offsets(), op.bias(), tiles(op)),
            op.heads().scale(op.q()),
            op.heads().dropout(),
            Stream.of(op.q(), op.k(), op.v()).mapToInt(t -> t.stride(0)).toArray(),
            op.q(),
            op.k(),
            op.v(),
            op.offsets(),
            op.bias(),
            op.key()));
    arguments.addAll(Arrays.asList(rest));
    plan.launch(
        narrow ? kernel + "Bfloat16" : kernel, parts * warps(op) * WARP, arguments.toArray());
  }

  /** The padding needs a warp even if there is no row. */
  private static long warps(Op.Attention op) {
    return Math.max(op.offsets().count() - 1L, 1) * op.heads().count() * tiles(op);
  }

  private static int tiles(Op.Attention op) {
    return Math.min(Math.max(op.heads().longest() - 1, 0) / TOKENS + 1, MAX_TILES);
  }

  private static Op.Attention forwardOf(Op op) {
    return op instanceof Op.AttentionGradient g ? g.forward() : (Op.Attention) op;
  }
}
