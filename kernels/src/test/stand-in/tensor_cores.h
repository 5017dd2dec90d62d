// The instructions of mma.cuh, and the shuffles beside them, by their description in the PTX manual.
#pragma once
#include "bfloat16.h"
#include "dialect.h"

namespace stand_in {

// Shows a thread's value to its whole warp, and returns those of all 32 lanes. Two places are used
// in turn, so no lane overwrites what a slower one has yet to read.
template <class T>
__attribute__((no_sanitize("kernel-address"))) const T* shareInWarp(const T& own) {
  static T shared[2][1024];
  static bool turns[1024];
  T* const all = shared[turns[threadIdx.x] ^= true];
  all[threadIdx.x] = own;
  __syncwarp();
  return all + threadIdx.x / 32 * 32;
}

// `dot` multiplies a word of a by a word of b.
template <class Dot>
__attribute__((noinline, no_sanitize("kernel-address"))) void mma(float (&c)[4], const unsigned (&a)[4],
                                                                  const unsigned (&b)[2], Dot dot) {
  struct Operands {
    unsigned a[4], b[2];
  };
  const Operands* lanes = shareInWarp(Operands{{a[0], a[1], a[2], a[3]}, {b[0], b[1]}});
  const unsigned g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  for (unsigned n = 0; n < 4; n++) {
    const unsigned column = 2 * t + n % 2;
    for (unsigned k = 0; k < 8; k++) {
      c[n] += dot(lanes[4 * g + k % 4].a[k / 4 * 2 + n / 2], lanes[4 * column + k % 4].b[k / 4]);
    }
  }
}

}  // namespace stand_in

inline float __shfl_xor_sync(unsigned, float value, unsigned mask) {
  return stand_in::shareInWarp(value)[threadIdx.x % 32 ^ mask];
}

inline void mmaBfloat16(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  stand_in::mma(c, a, b, [](unsigned p, unsigned q) {
    return __uint_as_float(p << 16) * __uint_as_float(q << 16) +
           __uint_as_float(p & 0xFFFF0000) * __uint_as_float(q & 0xFFFF0000);
  });
}

inline void mmaTf32(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
  stand_in::mma(c, a, b, [](unsigned p, unsigned q) {
    return __uint_as_float(p & ~0x1FFFu) * __uint_as_float(q & ~0x1FFFu);
  });
}

inline unsigned bfloat16Pair(float low, float high) {
  return stand_in::nearestBfloat16(high) << 16 | stand_in::nearestBfloat16(low);
}

inline unsigned nearestTf32(float value) {
  return value != value ? 0x7FFFFFFF : (__float_as_uint(value) + 0x1000) & ~0x1FFFu;
}
