// What goes before and after a product on cuDNN or a direct convolution.
#include "grid.cuh"
#include "packs.cuh"
#include "shapes.cuh"

// A bfloat16 is the top half of a float.
template <int N>
struct alignas(2 * N) Halves {
  unsigned short of[N];
};

// Rounds to the nearest, and a tie to the even one.
template <int N>
__device__ inline void narrowPacks(unsigned count, const float* x, unsigned short* y) {
  FOR_EACH(i, count / N) {
    const Pack<N> wide = Pack<N>::at(x + i * N);
    Halves<N> halves;
    for (int j = 0; j < N; j++) {
      const unsigned bits = __float_as_uint(wide.of[j]);
      halves.of[j] = wide.of[j] != wide.of[j] ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    }
    reinterpret_cast<Halves<N>*>(y)[i] = halves;
  }
}

KERNEL narrow(const unsigned count, const unsigned packed, const float* const x, unsigned short* const y) {
  packed ? narrowPacks<4>(count, x, y) : narrowPacks<1>(count, x, y);
}

template <int N>
__device__ inline void finishPacks(const Channels& channels, const unsigned short* halves,
                                   const float* bias, const Finish& finish, float* y) {
  FOR_EACH(i, channels.elements() / N) {
    Pack<N> value;
    if (halves) {
      const Halves<N> narrow = reinterpret_cast<const Halves<N>*>(halves)[i];
      for (int j = 0; j < N; j++) value.of[j] = __uint_as_float((unsigned)narrow.of[j] << 16);
    } else {
      value = Pack<N>::at(y + i * N);
    }
    if (bias) value = value + Pack<N>::at(bias + channels.channelOf(i * N));
    finish(value, i * N).store(y + i * N);
  }
}

// Takes the product from `halves`, or without them from y itself.
KERNEL finish(const Channels channels, const unsigned packed, const unsigned short* const halves,
              const float* const bias, const float* const addend, const unsigned rectifies,
              const float* const gate, float* const y) {
  const Finish steps = {addend, rectifies, gate};
  packed ? finishPacks<4>(channels, halves, bias, steps, y)
         : finishPacks<1>(channels, halves, bias, steps, y);
}
