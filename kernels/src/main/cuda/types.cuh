// Elements whose type is known only at the launch.
#pragma once
#include "packs.cuh"

// In the order of DataType.
enum class Type {
  FLOAT32,
  INT32,
  UINT8,
  BOOL,
  BFLOAT16,
};

__device__ inline bool isReal(Type type) { return type == Type::FLOAT32 || type == Type::BFLOAT16; }

// An integer's value, or a float's bits.
__device__ inline int load(Type type, const void* x, unsigned at) {
  if (type == Type::BFLOAT16) return __float_as_uint(valueAt(static_cast<const Real*>(x), at));
  return type <= Type::INT32 ? static_cast<const int*>(x)[at]
                             : static_cast<const unsigned char*>(x)[at];
}

__device__ inline void store(Type type, void* y, unsigned at, int value) {
  if (type == Type::BFLOAT16) {
    Pack<1>{__uint_as_float(value)}.store(static_cast<Real*>(y), at);
  } else if (type <= Type::INT32) {
    static_cast<int*>(y)[at] = value;
  } else {
    static_cast<unsigned char*>(y)[at] = value;
  }
}

// Takes and gives what load does.
__device__ inline int convert(Type from, Type to, int value) {
  if (!isReal(from)) return isReal(to) ? __float_as_uint(value) : to == Type::BOOL ? value != 0 : value;
  if (isReal(to)) return value;
  const float number = __uint_as_float(value);
  const int whole = __float2int_rz(number);
  return to == Type::BOOL ? number != 0 : to == Type::UINT8 ? max(0, min(whole, 255)) : whole;
}
