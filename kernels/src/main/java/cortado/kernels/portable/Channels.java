package cortado.kernels.portable;

import cortado.kernels.Tensor;

/** Addresses in a row-major tensor of shape [outer, count, inner]. */
record Channels(int positions, int count, int inner) {
  static Channels of(Tensor tensor) {
    return new Channels(tensor.dim(0) * tensor.dim(2), tensor.dim(1), tensor.dim(2));
  }

  int at(int position, int channel) {
    return (position / inner * count + channel) * inner + position % inner;
  }
}
