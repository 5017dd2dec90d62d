package cortado.kernels.cuda;

import cortado.kernels.Op;
import cortado.kernels.Tensor;

/** Launches the kernels of {@code batch_norm.cu}. */
final class BatchNormLaunches {
  private static final long SUM_PAIR_BYTES = 2L * Double.BYTES;

  private BatchNormLaunches() {}

  static void forward(Plan plan, Op.BatchNorm op) {
    Tensor x = op.x();
    int[] channels = Structs.channels(x);
    Teams first = Teams.acrossPositions(x).split();
    Teams second = first.secondStage();
    Scratch.Area partials = plan.scratch(SUM_PAIR_BYTES * first.tasks());
    plan.launch("batchNormSums", first.threads(), first.struct(), channels, x, partials);
    plan.launch(
        "batchNormStatistics",
        second.threads(),
        second.struct(),
        channels,
        x,
        partials,
        op.mean(),
        op.variance());
    plan.launch(
        "batchNorm", x.count(), channels, op.epsilon(), x, op.mean(), op.variance(), op.y());
  }

  static void gradient(Plan plan, Op.BatchNormGradient op) {
    Tensor x = op.x();
    int[] channels = Structs.channels(x);
    Teams first = Teams.acrossPositions(x).split();
    Teams second = first.secondStage();
    Scratch.Area partials = plan.scratch(SUM_PAIR_BYTES * first.tasks());
    Scratch.Area shift = plan.scratchFloats(x.dim(1));
    Scratch.Area slope = plan.scratchFloats(x.dim(1));
    plan.launch(
        "batchNormGradientSums",
        first.threads(),
        first.struct(),
        channels,
        x,
        op.mean(),
        op.dy(),
        partials);
    plan.launch(
        "batchNormGradientMeans",
        second.threads(),
        second.struct(),
        channels,
        partials,
        shift,
        slope);
    plan.launch(
        "batchNormGradient",
        x.count(),
        channels,
        op.epsilon(),
        x,
        op.mean(),
        op.variance(),
        op.dy(),
        shift,
        slope,
        op.dx());
  }

  static void runningStatistics(Plan plan, Op.RunningStatistics op) {
    int channels = op.mean().count();
    plan.launch(
        "runningStatistics",
        channels,
        channels,
        op.fraction(),
        op.sums(),
        op.squares(),
        op.counts(),
        op.mean(),
        op.variance(),
        op.weight());
  }
}
