// As much of CUDA C++ as the kernels use.
#pragma once
#include <math.h>

#include "grid.h"

#define __global__
#define __device__
#define __launch_bounds__(threads, blocks)
#define __shared__ static  // Blocks run one after another.

#define __expf expf

inline float rsqrtf(float x) { return 1 / sqrtf(x); }

inline float __fdividef(float a, float b) { return a / b; }

// Each of the selector's four digits picks one of the eight bytes.
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (bytes >> (selector >> 4 * i & 7) * 8 & 0xFF) << 8 * i;
  return result;
}

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
T max(T a, T b) {
  return b > a ? b : a;
}

// A GPU saturates where C++ leaves the result undefined.
inline int __float2int_rz(float value) {
  if (value != value) return 0;
  if (value >= 0x1p31f) return __INT_MAX__;
  return value <= -0x1p31f ? -__INT_MAX__ - 1 : static_cast<int>(value);
}

inline unsigned __float_as_uint(float value) {
  unsigned bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return bits;
}

inline float __uint_as_float(unsigned bits) {
  float value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}
