package cortado.kernels;

import java.util.stream.IntStream;

/** The order in which a dense tensor's axes lie in memory. Shapes always keep Caffe's order. */
public enum Layout {
  /** The last axis varies fastest: NCHW for images. */
  ROW_MAJOR,
  /** Axis 1 varies fastest: NHWC for images. */
  CHANNELS_LAST;

  /** Returns the axes from the slowest to the fastest. */
  public int[] order(int rank) {
    int[] order = IntStream.range(0, rank).toArray();
    if (this == CHANNELS_LAST && rank > 2) {
      System.arraycopy(order, 2, order, 1, rank - 2);
      order[rank - 1] = 1;
    }
    return order;
  }

  /** Returns the strides of a dense tensor. The libraries want true ones even for extent 1. */
  public long[] strides(long... dims) {
    long[] strides = new long[dims.length];
    int[] order = order(dims.length);
    long stride = 1;
    for (int i = dims.length - 1; i >= 0; i--) {
      strides[order[i]] = stride;
      stride *= dims[order[i]];
    }
    return strides;
  }
}
