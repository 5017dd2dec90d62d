package cortado.kernels.cuda.launches;

import static cortado.kernels.cuda.launches.Structs.filter;
import static cortado.kernels.cuda.launches.Structs.image;
import static cortado.kernels.cuda.launches.Structs.slide;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.exec.LaunchPlan;

/** Launches the kernels of {@code convolution.cu} and {@code pool.cu}. */
public final class ImageLaunches {
  private ImageLaunches() {}

  public static void convolution(LaunchPlan plan, Op.Convolution op) {
    plan.launch(
        "convolution",
        op.y().count(),
        filter(op.filter()),
        image(op.x()),
        image(op.w()),
        image(op.y()),
        op.x(),
        op.w(),
        op.bias(),
        op.y());
    EpilogueLaunches.of(plan).launch(plan, op.y(), null, op.y());
  }

  public static void dataGradient(LaunchPlan plan, Op.ConvolutionDataGradient op) {
    plan.launch(
        "convolutionDataGradient",
        op.dx().count(),
        filter(op.filter()),
        image(op.dx()),
        image(op.w()),
        image(op.dy()),
        op.dy(),
        op.w(),
        op.dx());
    EpilogueLaunches.of(plan).launch(plan, op.dx(), null, op.dx());
  }

  public static void weightGradient(LaunchPlan plan, Op.ConvolutionWeightGradient op) {
    ReductionSplit split =
        ReductionSplit.whole(op.dw().count(), op.dy().count() / op.dy().dim(1), true).split();
    ReductionLaunches.inStages(
        plan,
        split,
        op.dw(),
        target ->
            plan.launch(
                "convolutionWeightGradient",
                split.threads(),
                split.struct(),
                filter(op.filter()),
                image(op.x()),
                image(op.dw()),
                image(op.dy()),
                op.x(),
                op.dy(),
                target));
    biasGradient(plan, op);
  }

  public static void biasGradient(LaunchPlan plan, Op.ConvolutionWeightGradient op) {
    if (op.dbias() != null) {
      plan.include(new Op.Sum(op.dy(), alongChannels(op.dbias(), op.dy())));
    }
  }

  /** Views a vector as lying along axis 1 of a tensor. */
  private static Tensor alongChannels(Tensor vector, Tensor of) {
    return vector.reshape(Shape.ones(of.rank()).with(1, of.dim(1)));
  }

  public static void pool(LaunchPlan plan, Op.Pool op) {
    int[] down = slide(op.window().height());
    int[] across = slide(op.window().width());
    Tensor x = op.x();
    Tensor y = op.y();
    if (op.window().max()) {
      plan.launch("maxPool", y.count(), down, across, image(x), image(y), x, y, op.choices());
    } else {
      plan.launch("averagePool", y.count(), down, across, image(x), image(y), x, y);
    }
  }

  public static void poolGradient(LaunchPlan plan, Op.PoolGradient op) {
    plan.launch(
        "poolGradient",
        op.dx().count(),
        slide(op.window().height()),
        slide(op.window().width()),
        image(op.dx()),
        image(op.dy()),
        op.dy(),
        op.choices(),
        op.dx());
  }
}
