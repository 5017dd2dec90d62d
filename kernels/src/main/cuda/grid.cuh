// How every kernel is declared and spread over threads. Op.java says what each one computes.
#pragma once

// Every launch has this many threads in a block; see Launch.java.
constexpr unsigned BLOCK = 256;

// The bound keeps the registers of even the largest tile low enough for so many blocks at once.
#define RESIDENT_BLOCKS 2
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT_BLOCKS)

// Deals the indices below count to the threads of a grid of any size. A count and a grid are both
// below 2^31, so the unsigned index cannot wrap.
#define FOR_EACH(i, count) \
  for (unsigned i = blockIdx.x * BLOCK + threadIdx.x; i < (count); i += gridDim.x * BLOCK)
