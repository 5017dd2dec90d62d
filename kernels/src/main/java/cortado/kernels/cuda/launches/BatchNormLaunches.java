package cortado.kernels.cuda.launches;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;
import cortado.kernels.cuda.exec.Scratch;

/** Launches the kernels of {@code batch_norm.cu}. */
public final class BatchNormLaunches {
  private BatchNormLaunches() {}

  public static void forward(LaunchPlan plan, Op.BatchNorm op) {
    Tensor x = op.x();
    EpilogueLaunches epilogue = EpilogueLaunches.of(plan);
    var sums = new Sums(plan, x, epilogue.isAlignedWith(x, op.y()));
    Scratch.Area factors = plan.scratchFloats(3L * x.dim(1));
    plan.launch(
        "batchNormSums",
        sums.first.threads(),
        sums.first.struct(),
        sums.channels,
        sums.packed,
        x,
        sums.partials);
    plan.launch(
        "batchNormStatistics",
        sums.second.threads(),
        sums.second.struct(),
        sums.channels,
        op.epsilon(),
        x,
        sums.partials,
        op.scale(),
        op.shift(),
        op.mean(),
        op.variance(),
        factors);
    plan.launch(
        "batchNorm",
        sums.packs,
        sums.channels,
        sums.packed,
        factors,
        x,
        epilogue.addend(),
        epilogue.rectifies(),
        epilogue.gate(),
        op.y());
  }

  public static void gradient(LaunchPlan plan, Op.BatchNormGradient op) {
    Tensor x = op.x();
    var sums = new Sums(plan, x, GpuMemory.areAligned(x, op.mean(), op.dy(), op.dx()));
    Scratch.Area factors = plan.scratchFloats(4L * x.dim(1));
    plan.launch(
        "batchNormGradientSums",
        sums.first.threads(),
        sums.first.struct(),
        sums.channels,
        sums.packed,
        x,
        op.mean(),
        op.dy(),
        sums.partials);
    plan.launch(
        "batchNormGradientFactors",
        sums.second.threads(),
        sums.second.struct(),
        sums.channels,
        op.epsilon(),
        sums.partials,
        op.scale(),
        op.mean(),
        op.variance(),
        op.dscale(),
        op.dshift(),
        factors);
    plan.launch(
        "batchNormGradient", sums.packs, sums.channels, sums.packed, factors, x, op.dy(), op.dx());
  }

  public static void runningStatistics(LaunchPlan plan, Op.RunningStatistics op) {
    int channels = op.mean().count();
    plan.launch(
        "runningStatistics",
        channels,
        channels,
        op.fraction(),
        op.sums(),
        op.squares(),
        op.count(),
        op.mean(),
        op.variance(),
        op.weight());
  }

  /** How the two sums of each channel are shared out. */
  private static final class Sums {
    final int[] channels;
    final boolean packed;
    final int packs;
    final ReductionSplit first;
    final ReductionSplit second;
    final Scratch.Area partials;

    Sums(LaunchPlan plan, Tensor x, boolean aligned) {
      int count = x.dim(1);
      channels = Structs.channels(x);
      packed = aligned && x.dim(2) == 1 && count % 4 == 0;
      packs = x.count() / (packed ? 4 : 1);
      first =
          (packed
                  ? ReductionSplit.whole(count / 4, x.dim(0), false)
                  : ReductionSplit.acrossPositions(x))
              .split();
      // The few partial sums cost more to wait for than to read, so each channel gets a warp.
      second = ReductionSplit.whole(count, first.parts(), true);
      partials = plan.scratchFloats(2L * count * first.parts());
    }
  }
}
