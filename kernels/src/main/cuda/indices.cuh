// Reads labels and row numbers so that a bad one is reported and never used as an address.
#pragma once

// An index that is ignored or faulty.
constexpr unsigned NO_INDEX = ~0u;

struct Ignore {
  int present, value;
};

// If several threads find a fault, the value of any one of them stays.
__device__ inline unsigned checkedIndex(float value, int limit, Ignore ignore, float* fault) {
  const int index = __float2int_rz(value);  // Saturates, as Java's cast does.
  if (ignore.present && value == value && index == ignore.value) return NO_INDEX;
  if (value > -1 && index < limit) return index;
  if (fault) *fault = value;
  return NO_INDEX;
}
