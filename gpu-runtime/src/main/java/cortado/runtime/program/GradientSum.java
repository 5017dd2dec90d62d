package cortado.runtime.program;

import cortado.kernels.Backend;
import cortado.kernels.BinaryFunction;
import cortado.kernels.Device;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;

/**
 * Adds up the flat gradients of a batch's parts, as each backward pass overwrites the last one's.
 */
final class GradientSum {
  private final Kernel start;
  private final Kernel add;
  private final Kernel finish;

  /** Preparing a kernel may overwrite its output, so the gradient must not be needed now. */
  GradientSum(Tensor gradient, Device device, Backend backend, Resources owner) {
    Tensor sum = Transfers.zeros(device, backend, owner, "gradient of the parts", gradient.count());
    start = prepare(new Op.Copy(gradient, sum), backend, owner);
    add = prepare(new Op.Binary(BinaryFunction.ADD, sum, gradient, sum), backend, owner);
    finish = prepare(new Op.Binary(BinaryFunction.ADD, gradient, sum, gradient), backend, owner);
  }

  Kernel start() {
    return start;
  }

  Kernel add() {
    return add;
  }

  /** Leaves the total in the gradient itself. */
  Kernel finish() {
    return finish;
  }

  private static Kernel prepare(Op op, Backend backend, Resources owner) {
    boolean empty = Operands.of(op).outputs().get(0).count() == 0;
    return empty ? () -> {} : owner.add(backend.prepare(op, Backend.Engine.FASTEST));
  }
}
