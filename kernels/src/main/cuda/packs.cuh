// A few neighbouring floats that move as one, and the steps that finish a result.
#pragma once

template <int N>
struct alignas(4 * N) Pack {
  float of[N];

  __device__ static Pack at(const float* address) { return *reinterpret_cast<const Pack*>(address); }

  __device__ void store(float* address) const { *reinterpret_cast<Pack*>(address) = *this; }

  __device__ Pack operator+(const Pack& other) const {
    Pack sum;
    for (int i = 0; i < N; i++) sum.of[i] = of[i] + other.of[i];
    return sum;
  }
};

// What Op.Finished does after its first operation. Either pointer may be null.
struct Finish {
  const float* __restrict__ addend;
  unsigned rectifies;
  const float* __restrict__ gate;

  template <int N>
  __device__ Pack<N> operator()(Pack<N> y, unsigned offset) const {
    if (addend) y = y + Pack<N>::at(addend + offset);
    for (int i = 0; rectifies && i < N; i++) y.of[i] = y.of[i] <= 0 ? 0 : y.of[i];
    if (gate) {
      const Pack<N> saved = Pack<N>::at(gate + offset);
      for (int i = 0; i < N; i++) y.of[i] *= saved.of[i] > 0 ? 1 : 0;
    }
    return y;
  }
};
