package cortado.runtime.optim;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import java.util.ArrayList;
import java.util.List;

/**
 * The numbers on the device that differ from step to step.
 *
 * @param all the number of batches, the step's share in the weights' average, and then {@link
 *     #rates}
 * @param clip the gradient's squared length, and then the factor that clips it
 */
record StepValues(SolverSettings settings, Tensor all, Tensor clip) {
  private static final int FED = 4;

  static StepValues in(Workspace workspace, SolverSettings settings) {
    Tensor all = workspace.vector("learning rate", FED + 1);
    Tensor factor = all.slice(0, FED, 1);
    workspace.write(new float[] {1}, factor);
    return new StepValues(
        settings, all, updateClips(settings) ? factor : workspace.vector("gradient norm", 1));
  }

  /** Whether the update's own kernel clips the gradient, which saves a pass over it. */
  private static boolean updateClips(SolverSettings settings) {
    return settings.hasKernel()
        && settings.iterSize() == 1
        && !settings.regularization().equals("l1");
  }

  /** Returns those that the host writes. */
  Tensor fed() {
    return all.slice(0, 0, FED);
  }

  Tensor averagingShare() {
    return all.slice(0, 1, 1);
  }

  /** Returns the rate with Adam's bias correction, the plain rate, and the gradient's factor. */
  Tensor rates() {
    return all.slice(0, 2, 3);
  }

  Tensor rate() {
    return all.slice(0, 3, 1);
  }

  /** Whether the gradient has to be clipped, or divided by the number of batches, beforehand. */
  boolean needsScaling() {
    return !updateClips(settings) && (settings.clips() || settings.iterSize() > 1);
  }

  /** Returns what does so for the vector {@code g}, into {@code y}. */
  List<Op> scaling(Tensor g, Tensor y) {
    List<Op> ops = new ArrayList<>();
    if (settings.clips() && needsScaling()) {
      ops.add(new Op.Binary(BinaryFunction.MULTIPLY, g, clip.broadcast(g.shape()), y));
    }
    if (settings.iterSize() > 1) {
      Tensor batches = all.slice(0, 0, 1).broadcast(g.shape());
      ops.add(new Op.Binary(BinaryFunction.DIVIDE, ops.isEmpty() ? g : y, batches, y));
    }
    return ops;
  }
}
