package cortado.kernels.cuda.launches;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.LaunchPlan;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of {@code solvers.cu}. */
public final class SolverLaunches {
  private static final int EVERY_VALUE = 0;

  private SolverLaunches() {}

  public static void sgd(LaunchPlan plan, Op.Sgd op) {
    launch(plan, op, EVERY_VALUE, null);
  }

  public static void adam(LaunchPlan plan, Op.Adam op) {
    launch(plan, op, EVERY_VALUE, null);
  }

  public static void rows(LaunchPlan plan, Op.RowUpdate op) {
    launch(plan, op.update(), op.width(), op.rows());
  }

  private static void launch(LaunchPlan plan, Op.Update update, int width, @Nullable Tensor rows) {
    int count = update.gradient().count();
    int limit = update.weights().count() / Math.max(width, 1);
    if (update instanceof Op.Sgd op) {
      plan.launch(
          "sgd",
          count,
          count,
          width,
          limit,
          rows,
          op.params().rateFactor(),
          op.params().decay(),
          op.params().shrink(),
          op.momentum(),
          op.rate(),
          op.gradient(),
          op.weights(),
          op.history());
    } else if (update instanceof Op.Adam op) {
      plan.launch(
          "adam",
          count,
          count,
          width,
          limit,
          rows,
          op.params().rateFactor(),
          op.params().decay(),
          op.params().shrink(),
          op.beta1(),
          op.beta2(),
          op.epsilon(),
          op.rate(),
          op.gradient(),
          op.weights(),
          op.m(),
          op.v());
    }
  }
}
