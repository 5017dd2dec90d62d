// A few neighbouring numbers that move as one, and the steps that finish a result.
#pragma once

// An element of an array of either floats or bfloat16s. For the latter, Launch.java sets the lowest
// bit of the address. Only a Pack reads or writes one.
struct Real;

__device__ inline bool isBfloat16(const Real* x) { return reinterpret_cast<size_t>(x) & 1; }

// A bfloat16 is the top half of a float.
__device__ inline float widened(unsigned short half) { return __uint_as_float((unsigned)half << 16); }

// Rounds to the nearest, and a tie to the even one.
__device__ inline unsigned short narrowed(float value) {
  const unsigned bits = __float_as_uint(value);
  return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

template <int N>
struct alignas(N < 4 ? 4 * N : 16) Pack {
  float of[N];

  __device__ static Pack at(const float* address) { return *reinterpret_cast<const Pack*>(address); }

  __device__ void store(float* address) const { *reinterpret_cast<Pack*>(address) = *this; }

  __device__ static Pack at(const Real* x, unsigned offset) {
    if (!isBfloat16(x)) return at(reinterpret_cast<const float*>(x) + offset);
    const Halves halves = *reinterpret_cast<const Halves*>(reinterpret_cast<const char*>(x) - 1 + 2ull * offset);
    Pack pack;
    for (int i = 0; i < N; i++) pack.of[i] = widened(halves.of[i]);
    return pack;
  }

  __device__ void store(Real* y, unsigned offset) const {
    if (!isBfloat16(y)) return store(reinterpret_cast<float*>(y) + offset);
    Halves halves;
    for (int i = 0; i < N; i++) halves.of[i] = narrowed(of[i]);
    *reinterpret_cast<Halves*>(reinterpret_cast<char*>(y) - 1 + 2ull * offset) = halves;
  }

  __device__ Pack operator+(const Pack& other) const {
    Pack sum;
    for (int i = 0; i < N; i++) sum.of[i] = of[i] + other.of[i];
    return sum;
  }

 private:
  struct alignas(2 * N) Halves {
    unsigned short of[N];
  };
};

__device__ inline float valueAt(const Real* x, unsigned offset) { return Pack<1>::at(x, offset).of[0]; }

// What Op.FusedEpilogue does after its first operation. Either pointer may be null.
struct Finish {
  const Real* __restrict__ addend;
  unsigned rectifies;
  const Real* __restrict__ gate;

  template <int N>
  __device__ Pack<N> operator()(Pack<N> y, unsigned offset) const {
    if (addend) y = y + Pack<N>::at(addend, offset);
    for (int i = 0; rectifies && i < N; i++) y.of[i] = y.of[i] <= 0 ? 0 : y.of[i];
    if (gate) {
      const Pack<N> saved = Pack<N>::at(gate, offset);
      for (int i = 0; i < N; i++) y.of[i] *= saved.of[i] > 0 ? 1 : 0;
    }
    return y;
  }
};
