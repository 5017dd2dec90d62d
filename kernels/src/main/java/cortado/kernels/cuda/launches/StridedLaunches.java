package cortado.kernels.cuda.launches;

import static cortado.kernels.cuda.launches.Structs.walk;

import cortado.kernels.DataType;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.UnaryFunction;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of {@code strided.cu} and {@code gelu.cu}. */
public final class StridedLaunches {
  private StridedLaunches() {}

  public static void fill(LaunchPlan plan, Op.Fill op) {
    Tensor y = op.y();
    if (y.type().isReal()) {
      plan.launch("fill", quads(y), walk(y, y, y), (float) op.value(), y);
    } else {
      plan.launch(
          "fillIntegers", quads(y), walk(y), y.type(), (int) y.type().convert(op.value()), y);
    }
  }

  public static void copy(LaunchPlan plan, Op.Copy op) {
    cast(plan, new Op.Cast(op.x(), op.y()));
  }

  public static void cast(LaunchPlan plan, Op.Cast op) {
    Tensor x = op.x();
    Tensor y = op.y();
    if (x.type().isReal() && y.type().isReal()) {
      plan.launch("copy", quads(y), walk(y, x, x), x, y);
    } else {
      plan.launch("cast", quads(y), walk(y, x), x.type(), y.type(), x, y);
    }
  }

  public static void unary(LaunchPlan plan, Op.Unary op) {
    UnaryFunction f = op.f();
    if (launchGelu(plan, f, op.x(), null, op.y())) {
      return;
    }
    int[] walk = walk(op.y(), op.x(), op.x());
    plan.launch("unary", quads(op.y()), walk, f.kind(), f.a(), f.b(), op.x(), op.y());
  }

  public static void unaryGradient(LaunchPlan plan, Op.UnaryGradient op) {
    UnaryFunction f = op.f();
    if (launchGelu(plan, f, op.saved(), op.dy(), op.dx())) {
      return;
    }
    int[] walk = walk(op.dx(), op.saved(), op.dy());
    plan.launch(
        "unaryGradient",
        quads(op.dx()),
        walk,
        f.kind(),
        f.a(),
        f.b(),
        op.saved(),
        op.dy(),
        op.dx());
  }

  public static void binary(LaunchPlan plan, Op.Binary op) {
    int[] walk = walk(op.y(), op.a(), op.b());
    String kernel = op.y().type().isReal() ? "binary" : "binaryIntegers";
    plan.launch(kernel, quads(op.y()), walk, op.f(), op.a(), op.b(), op.y());
  }

  public static void random(LaunchPlan plan, Op.Random op) {
    int[] walk = walk(op.y(), op.indices());
    plan.launch("randomUniform", quads(op.y()), walk, op.salt(), op.key(), op.y());
  }

  public static void compare(LaunchPlan plan, Op.Compare op) {
    int[] walk = walk(op.y(), op.a(), op.b());
    plan.launch(
        "compare", quads(op.y()), walk, op.relation(), op.a().type(), op.a(), op.b(), op.y());
  }

  public static void where(LaunchPlan plan, Op.Where op) {
    Tensor y = op.y();
    int[] values = walk(y, op.a(), op.b());
    int[] conditions = walk(y, op.condition());
    plan.launch("where", quads(y), values, conditions, y.type(), op.condition(), op.a(), op.b(), y);
  }

  /** Returns false unless the shorter formula of {@code gelu.cu} will do. */
  private static boolean launchGelu(
      LaunchPlan plan, UnaryFunction f, Tensor x, @Nullable Tensor dy, Tensor y) {
    boolean suits =
        f.kind() == UnaryFunction.Kind.GELU
            && y.type() == DataType.BFLOAT16
            && y.isDense()
            && y.count() % 8 == 0
            && x.isLaidOutLike(y)
            && (dy == null || dy.isLaidOutLike(y))
            && GpuMemory.areAligned(x, dy, y);
    if (suits) {
      plan.launch("gelu", y.count() / 8, y.count() / 8, x, dy, y);
    }
    return suits;
  }

  /** A thread takes four elements, as one vector where it can. */
  private static long quads(Tensor y) {
    return (y.count() + 3L) / 4;
  }
}
