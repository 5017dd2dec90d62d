package cortado.kernels.cuda.launches;

import static cortado.kernels.cuda.launches.Structs.channels;
import static cortado.kernels.cuda.launches.Structs.ignore;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.LaunchPlan;

/** Launches the kernels of {@code labels.cu}. */
public final class LabelLaunches {
  private LabelLaunches() {}

  public static void logLoss(LaunchPlan plan, Op.LogLoss op) {
    plan.launch(
        "logLoss",
        op.losses().count(),
        channels(op.p()),
        ignore(op.ignore()),
        op.p(),
        op.labels(),
        op.losses(),
        op.fault());
  }

  public static void softmaxLossGradient(LaunchPlan plan, Op.SoftmaxLossGradient op) {
    plan.launch(
        "softmaxLossGradient",
        op.p().count(),
        channels(op.p()),
        ignore(op.ignore()),
        op.p(),
        op.labels(),
        op.scale(),
        op.dx());
  }

  public static void inTopK(LaunchPlan plan, Op.InTopK op) {
    ReductionSplit split = ReductionSplit.acrossChannels(op.x());
    plan.launch(
        "inTopK",
        split.threads(),
        split.struct(),
        channels(op.x()),
        ignore(op.ignore()),
        op.k(),
        op.x(),
        op.labels(),
        op.hits(),
        op.fault());
  }

  public static void oneHot(LaunchPlan plan, Op.OneHot op) {
    Tensor y = op.y();
    plan.launch("oneHot", y.count(), channels(y), ignore(op.ignore()), op.labels(), y, op.fault());
  }
}
