// Rounding as NVIDIA's hardware does it.
#pragma once

namespace stand_in {

// A tie goes to the even one.
inline unsigned nearestBfloat16(float value) {
  unsigned bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return value != value ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

}  // namespace stand_in
