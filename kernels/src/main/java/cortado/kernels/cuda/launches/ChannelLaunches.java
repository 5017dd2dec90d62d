package cortado.kernels.cuda.launches;

import static cortado.kernels.cuda.launches.Structs.channels;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.LaunchPlan;

/** Launches the kernels of {@code lrn.cu}, {@code prelu.cu} and {@code softmax.cu}. */
public final class ChannelLaunches {
  private ChannelLaunches() {}

  public static void lrn(LaunchPlan plan, Op.Lrn op) {
    Op.LrnParams r = op.params();
    Tensor x = op.x();
    plan.launch("lrn", x.count(), channels(x), r.size(), r.alpha(), r.beta(), r.k(), x, op.y());
  }

  public static void lrnGradient(LaunchPlan plan, Op.LrnGradient op) {
    Op.LrnParams r = op.params();
    Tensor x = op.x();
    plan.launch(
        "lrnGradient",
        x.count(),
        channels(x),
        r.size(),
        r.alpha(),
        r.beta(),
        r.k(),
        x,
        op.y(),
        op.dy(),
        op.dx());
  }

  public static void prelu(LaunchPlan plan, Op.PRelu op) {
    Tensor x = op.x();
    plan.launch("prelu", x.count(), channels(x), op.slopes().stride(0), x, op.slopes(), op.y());
  }

  public static void preluGradient(LaunchPlan plan, Op.PReluGradient op) {
    ReductionSplit split = ReductionSplit.acrossPositions(op.x()).inParts(op.partials().dim(0));
    plan.launch(
        "preluGradient",
        split.threads(),
        split.struct(),
        channels(op.x()),
        op.slopes().stride(0),
        op.x(),
        op.slopes(),
        op.dy(),
        op.dx(),
        op.partials());
  }

  public static void softmax(LaunchPlan plan, Op.Softmax op) {
    ReductionSplit split = ReductionSplit.acrossChannels(op.x());
    plan.launch("softmax", split.threads(), split.struct(), channels(op.x()), op.x(), op.y());
  }

  public static void softmaxGradient(LaunchPlan plan, Op.SoftmaxGradient op) {
    Tensor y = op.y();
    ReductionSplit split = ReductionSplit.acrossChannels(y);
    plan.launch(
        "softmaxGradient", split.threads(), split.struct(), channels(y), y, op.dy(), op.dx());
  }
}
