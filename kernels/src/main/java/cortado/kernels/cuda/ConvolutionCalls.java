package cortado.kernels.cuda;

import cortado.kernels.BinaryFunction;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Convolutions and matrix products on cuDNN. Our own kernels add biases and sum their gradients.
 */
final class ConvolutionCalls {
  private static final Op.Filter POINTWISE = new Op.Filter(Slide.NONE, Slide.NONE, Slide.NONE, 1);

  private ConvolutionCalls() {}

  static void forward(Plan plan, Op.Convolution op) {
    new ConvolutionPasses(plan, op.filter(), op.x(), op.w(), op.y()).forward();
    addBias(plan, op.bias(), op.y());
  }

  static void dataGradient(Plan plan, Op.ConvolutionDataGradient op) {
    new ConvolutionPasses(plan, op.filter(), op.dx(), op.w(), op.dy()).backwardData();
  }

  static void weightGradient(Plan plan, Op.ConvolutionWeightGradient op) {
    new ConvolutionPasses(plan, op.filter(), op.x(), op.dw(), op.dy()).backwardFilter();
    ImageLaunches.biasGradient(plan, op);
  }

  /**
   * On images of one pixel, the three passes are {@code y = x w'}, {@code dx = dy w} and {@code dw
   * = dy' x}, where a prime transposes. None of them transposes both operands.
   */
  static void matMul(Plan plan, Op.MatMul op) {
    Tensor a = op.a();
    Tensor b = op.b();
    Tensor aTransposed = a.permute(1, 0);
    Tensor bTransposed = b.permute(1, 0);
    if (a.is(Layout.ROW_MAJOR) && bTransposed.is(Layout.ROW_MAJOR)) {
      pointwise(plan, a, bTransposed, op.y()).forward();
    } else if (a.is(Layout.ROW_MAJOR)) {
      pointwise(plan, op.y(), b, a).backwardData();
    } else {
      pointwise(plan, b, op.y(), aTransposed).backwardFilter();
    }
    addBias(plan, op.bias(), op.y());
  }

  private static ConvolutionPasses pointwise(Plan plan, Tensor x, Tensor w, Tensor y) {
    return new ConvolutionPasses(plan, POINTWISE, pixels(x), pixels(w), pixels(y));
  }

  private static Tensor pixels(Tensor matrix) {
    return matrix.reshape(matrix.shape().concat(Shape.ones(3)));
  }

  private static void addBias(Plan plan, @Nullable Tensor bias, Tensor y) {
    if (bias != null) {
      Tensor spread = ImageLaunches.alongChannels(bias, y).broadcast(y.shape());
      plan.include(new Op.Binary(BinaryFunction.ADD, y, spread, y));
    }
  }
}
