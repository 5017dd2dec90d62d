package cortado.runtime.format.onnx.operators;

import cortado.kernels.Layout;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Rescaler;

/** The program that operators are written into. By default it scores, with row-major images. */
public interface OperatorContext {
  /** The whole numbers from {@code least} up to {@code limit} that something may be. */
  record Range(String what, int least, int limit) {}

  Tape tape();

  /** As {@link LayerContext#fault}. */
  Tensor fault(Range range);

  default Layout imageLayout() {
    return Layout.ROW_MAJOR;
  }

  default Layout filterLayout() {
    return Layout.ROW_MAJOR;
  }

  default Value dropout(Value x, float ratio) {
    return x;
  }

  /** As {@link LayerContext#offer}. */
  default void offer(Rescaler rescaler) {}
}
