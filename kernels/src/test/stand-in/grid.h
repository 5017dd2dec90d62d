// Between the kernels, compiled for the host, and the code that runs them.
#pragma once
#include <cstddef>

struct Dimension {
  unsigned x;
};

extern Dimension threadIdx, blockIdx, gridDim;

void __syncthreads();
void __syncwarp();

namespace stand_in {

struct Parameter {
  size_t size;
  bool isPointer;
};

struct Kernel {
  const char* name;
  void (*runThread)(void* const* arguments);
  const Parameter* parameters;
  size_t parameterCount;
};

// Ends with an entry that has no name.
extern const Kernel KERNELS[];

// What the kernels' launch bounds allow.
extern const unsigned MAX_THREADS;

}  // namespace stand_in
