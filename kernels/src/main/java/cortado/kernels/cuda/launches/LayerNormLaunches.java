package cortado.kernels.cuda.launches;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.GpuMemory;
import cortado.kernels.cuda.exec.LaunchPlan;

/** Launches the kernels of {@code layer_norm.cu}. */
public final class LayerNormLaunches {
  private LayerNormLaunches() {}

  public static void forward(LaunchPlan plan, Op.LayerNorm op) {
    int pack = pack(op.x(), op.scale(), op.shift(), op.y());
    ReductionSplit rows = rows(op.x(), pack);
    plan.launch(
        "layerNorm",
        rows.threads(),
        rows.struct(),
        pack > 1,
        op.epsilon(),
        op.x(),
        op.scale(),
        op.shift(),
        op.y(),
        op.mean(),
        op.variance());
  }

  public static void gradient(LaunchPlan plan, Op.LayerNormGradient op) {
    int width = op.x().dim(1);
    int pack = pack(op.x(), op.scale(), op.dy(), op.dx(), op.dscale());
    ReductionSplit rows = rows(op.x(), pack);
    plan.launch(
        "layerNormGradient",
        rows.threads(),
        rows.struct(),
        pack > 1,
        op.epsilon(),
        op.x(),
        op.scale(),
        op.mean(),
        op.variance(),
        op.dy(),
        op.dx());
    ReductionSplit columns = ReductionSplit.whole(width / pack, op.x().dim(0), false).split();
    ReductionLaunches.inStages(
        plan,
        columns,
        op.dscale(),
        target ->
            plan.launch(
                "layerNormScaleGradient",
                columns.threads(),
                columns.struct(),
                pack > 1,
                op.epsilon(),
                op.x(),
                op.mean(),
                op.variance(),
                op.dy(),
                target));
    plan.include(new Op.Sum(op.dy(), op.dshift().reshape(Shape.of(1, width))));
  }

  /** Returns how many neighbouring columns a thread takes at once. */
  private static int pack(Tensor... tensors) {
    return tensors[0].dim(1) % 4 == 0 && GpuMemory.areAligned(tensors) ? 4 : 1;
  }

  private static ReductionSplit rows(Tensor x, int pack) {
    return ReductionSplit.whole(x.dim(0), x.dim(1) / pack, true);
  }
}
