package cortado.kernels.cuda;

import cortado.kernels.Op;

/** Launches the kernels of {@code solvers.cu}. */
final class SolverLaunches {
  private SolverLaunches() {}

  static void sgd(Plan plan, Op.Sgd op) {
    int count = op.weights().count();
    plan.launch(
        "sgd",
        count,
        count,
        op.descent().rateFactor(),
        op.descent().decay(),
        op.momentum(),
        op.rate(),
        op.gradient(),
        op.weights(),
        op.history());
  }

  static void adam(Plan plan, Op.Adam op) {
    int count = op.weights().count();
    plan.launch(
        "adam",
        count,
        count,
        op.descent().rateFactor(),
        op.descent().decay(),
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
