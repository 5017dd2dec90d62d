package cortado.kernels.portable;

import cortado.kernels.Op;
import cortado.kernels.Tensor;
import java.nio.FloatBuffer;

/** Direct convolution. All three passes visit the same products and differ in what they add up. */
final class ConvolutionLoops {
  private final Op.Filter filter;
  private final Tensor x;
  private final Tensor w;
  private final Tensor y;
  private final int groupInputs;
  private final int groupOutputs;
  private final int pixels;

  private ConvolutionLoops(Op.Filter filter, Tensor x, Tensor w, Tensor y) {
    this.filter = filter;
    this.x = x;
    this.w = w;
    this.y = y;
    groupInputs = w.dim(1);
    groupOutputs = w.dim(0) / filter.groups();
    pixels = y.shape().count(2, 5);
  }

  static Loop forward(Op.Convolution op) {
    var loops = new ConvolutionLoops(op.filter(), op.x(), op.w(), op.y());
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer w = HostMemory.of(op.w());
    FloatBuffer y = HostMemory.of(op.y());
    FloatBuffer bias = op.bias() == null ? null : HostMemory.of(op.bias());
    int outputs = op.y().dim(1);
    return Loop.each(
        op.y().dim(0) * outputs,
        plane -> {
          int image = plane / outputs;
          int output = plane % outputs;
          double[] sum = new double[1];
          for (int pixel = 0; pixel < loops.pixels; pixel++) {
            sum[0] = bias == null ? 0 : bias.get(output);
            loops.taps(image, output, pixel, (xAt, wAt) -> sum[0] += x.get(xAt) * w.get(wAt));
            y.put(at(op.y(), image, output, pixel), (float) sum[0]);
          }
        });
  }

  static Loop dataGradient(Op.ConvolutionDataGradient op) {
    var loops = new ConvolutionLoops(op.filter(), op.dx(), op.w(), op.dy());
    FloatBuffer dx = HostMemory.of(op.dx());
    FloatBuffer w = HostMemory.of(op.w());
    FloatBuffer dy = HostMemory.of(op.dy());
    int imageSize = op.dx().shape().count(1, 5);
    return Loop.each(
        op.dx().dim(0),
        image -> {
          int first = image * imageSize;
          double[] sums = new double[imageSize];
          for (int output = 0; output < op.dy().dim(1); output++) {
            for (int pixel = 0; pixel < loops.pixels; pixel++) {
              float g = dy.get(at(op.dy(), image, output, pixel));
              loops.taps(image, output, pixel, (xAt, wAt) -> sums[xAt - first] += g * w.get(wAt));
            }
          }
          store(sums, dx, first);
        });
  }

  static Loop weightGradient(Op.ConvolutionWeightGradient op) {
    var loops = new ConvolutionLoops(op.filter(), op.x(), op.dw(), op.dy());
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer dw = HostMemory.of(op.dw());
    FloatBuffer dy = HostMemory.of(op.dy());
    FloatBuffer dbias = op.dbias() == null ? null : HostMemory.of(op.dbias());
    int filterSize = op.dw().shape().count(1, 5);
    return Loop.each(
        op.dw().dim(0),
        output -> {
          int first = output * filterSize;
          double[] sums = new double[filterSize];
          double total = 0;
          for (int image = 0; image < op.x().dim(0); image++) {
            for (int pixel = 0; pixel < loops.pixels; pixel++) {
              float g = dy.get(at(op.dy(), image, output, pixel));
              loops.taps(image, output, pixel, (xAt, wAt) -> sums[wAt - first] += g * x.get(xAt));
              total += g;
            }
          }
          store(sums, dw, first);
          if (dbias != null) {
            dbias.put(output, (float) total);
          }
        });
  }

  /** Visits each input and weight whose product goes into one output value. */
  private void taps(int image, int output, int pixel, Tap tap) {
    int outColumn = pixel % y.dim(4);
    int outRow = pixel / y.dim(4) % y.dim(3);
    int outSlice = pixel / y.dim(4) / y.dim(3);
    int taps = w.shape().count(2, 5);
    int group = image * x.stride(0) + output / groupOutputs * groupInputs * x.stride(1);
    for (int t = 0; t < taps; t++) {
      int column = filter.width().input(outColumn, t % w.dim(4));
      int row = filter.height().input(outRow, t / w.dim(4) % w.dim(3));
      int slice = filter.depth().input(outSlice, t / w.dim(4) / w.dim(3));
      if (inside(slice, 2) && inside(row, 3) && inside(column, 4)) {
        int xAt = group + slice * x.stride(2) + row * x.stride(3) + column * x.stride(4);
        int wAt = at(w, output, 0, t);
        for (int c = 0; c < groupInputs; c++) {
          tap.visit(xAt + c * x.stride(1), wAt + c * w.stride(1));
        }
      }
    }
  }

  private boolean inside(int index, int axis) {
    return index >= 0 && index < x.dim(axis);
  }

  private static int at(Tensor t, int image, int channel, int pixel) {
    return image * t.stride(0)
        + channel * t.stride(1)
        + pixel / t.dim(4) / t.dim(3) * t.stride(2)
        + pixel / t.dim(4) % t.dim(3) * t.stride(3)
        + pixel % t.dim(4) * t.stride(4);
  }

  private static void store(double[] sums, FloatBuffer target, int first) {
    for (int i = 0; i < sums.length; i++) {
      target.put(first + i, (float) sums[i]);
    }
  }

  private interface Tap {
    void visit(int xAt, int wAt);
  }
}
