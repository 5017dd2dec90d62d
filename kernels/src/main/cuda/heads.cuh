// The geometry of an attention, with its bias and its dropout.
#pragma once
#include "draws.cuh"
#include "packing.cuh"

struct Heads {
  Packing packing;
  unsigned count, size, causal;
  unsigned tiles;  // So many blocks or warps share a row's tokens.
  unsigned longest;
  int salt;
  int span;  // The columns of the bias, if there is one.

  // Returns the place of a pair's bias among a head's.
  __device__ unsigned column(unsigned query, unsigned key) const {
    return max(0, min(span / 2 + (int)key - (int)query, span - 1));
  }

  __device__ float biasOf(const float* bias, unsigned head, unsigned query, unsigned key) const {
    return bias ? bias[head * span + column(query, key)] : 0;
  }

  // Returns dropout's factor for the key at an index of its row. `place` is the query's in logSums.
  __device__ float kept(const Draws& draws, float dropout, unsigned place, unsigned index) const {
    return draws.uniform((place * longest + index) & 0x7FFFFFFF) > dropout ? 1 / (1 - dropout) : 0;
  }
};
