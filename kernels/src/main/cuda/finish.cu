// What follows a product in one of NVIDIA's libraries, or a direct convolution.
#include "grid.cuh"
#include "packs.cuh"
#include "shapes.cuh"

template <int N>
__device__ inline void finishPacks(const Channels& channels, const Real* product, const Real* bias,
                                   const Finish& finish, Real* y) {
  FOR_EACH(i, channels.elements() / N) {
    Pack<N> value = Pack<N>::at(product, i * N);
    if (bias) value = value + Pack<N>::at(bias, N > 1 ? i * N % channels.count : channels.channelOf(i));
    finish(value, i * N).store(y, i * N);
  }
}

// The product may be y itself.
KERNEL finish(const Channels channels, const unsigned packed, const Real* const product,
              const Real* const bias, const Real* const addend, const unsigned rectifies,
              const Real* const gate, Real* const y) {
  const Finish steps = {addend, rectifies, gate};
  packed ? finishPacks<4>(channels, product, bias, steps, y)
         : finishPacks<1>(channels, product, bias, steps, y);
}
