package cortado.kernels.portable;

import cortado.kernels.Op;
import java.nio.FloatBuffer;
import java.util.Arrays;

/** Local response normalisation across channels. */
final class LrnLoops {
  private LrnLoops() {}

  static Loop forward(Op.Lrn op) {
    ChannelIndexer channels = ChannelIndexer.of(op.x());
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    return Loop.each(
        channels.positions(),
        position -> {
          double[] scales = scales(op.params(), x, channels, position);
          for (int c = 0; c < channels.count(); c++) {
            int at = channels.at(position, c);
            y.put(at, (float) (x.get(at) * Math.pow(scales[c], -op.params().beta())));
          }
        });
  }

  /** {@code dx = dy s^-beta - 2 alpha beta / size * x * sum over the window of dy y / s}. */
  static Loop gradient(Op.LrnGradient op) {
    ChannelIndexer channels = ChannelIndexer.of(op.x());
    Op.LrnParams params = op.params();
    FloatBuffer x = HostMemory.of(op.x());
    FloatBuffer y = HostMemory.of(op.y());
    FloatBuffer dy = HostMemory.of(op.dy());
    FloatBuffer dx = HostMemory.of(op.dx());
    double factor = 2.0 * params.alpha() * params.beta() / params.size();
    return Loop.each(
        channels.positions(),
        position -> {
          double[] scales = scales(params, x, channels, position);
          double[] ratios = new double[channels.count()];
          Arrays.setAll(
              ratios,
              c -> dy.get(channels.at(position, c)) * y.get(channels.at(position, c)) / scales[c]);
          for (int c = 0; c < channels.count(); c++) {
            int at = channels.at(position, c);
            double direct = dy.get(at) * Math.pow(scales[c], -params.beta());
            dx.put(at, (float) (direct - factor * x.get(at) * window(ratios, c, params.size())));
          }
        });
  }

  private static double[] scales(
      Op.LrnParams params, FloatBuffer x, ChannelIndexer channels, int position) {
    double[] squares = new double[channels.count()];
    Arrays.setAll(squares, c -> Math.pow(x.get(channels.at(position, c)), 2));
    double[] scales = new double[squares.length];
    Arrays.setAll(
        scales,
        c -> params.k() + params.alpha() * window(squares, c, params.size()) / params.size());
    return scales;
  }

  private static double window(double[] values, int centre, int size) {
    double sum = 0;
    for (int c = Math.max(centre - size / 2, 0); c < values.length && c - centre <= size / 2; c++) {
      sum += values[c];
    }
    return sum;
  }
}
