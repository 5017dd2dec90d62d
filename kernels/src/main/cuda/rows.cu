// Operations on the rows of matrices.
#include "grid.cuh"
#include "indices.cuh"

// Where a thread's share starts, when one block divides count elements in order.
__device__ inline unsigned stretchStart(const unsigned count, const unsigned thread) {
  return (unsigned long long)count * thread / BLOCK;
}

// Adds up a number from each thread of a block, and returns the sum of the threads before this one.
__device__ inline unsigned countBefore(const unsigned own, unsigned& total) {
  __shared__ unsigned found[BLOCK];
  found[threadIdx.x] = own;
  __syncthreads();
  unsigned before = 0;
  total = 0;
  for (unsigned thread = 0; thread < BLOCK; thread++) {
    if (thread == threadIdx.x) before = total;
    total += found[thread];
  }
  return before;
}

// For one block. Each thread takes a stretch of x, whose indices follow those of the ones before.
KERNEL nonZero(const unsigned count, const unsigned slots, const float* const x,
               float* const indices) {
  const unsigned from = stretchStart(count, threadIdx.x), to = stretchStart(count, threadIdx.x + 1);
  unsigned own = 0, total;
  for (unsigned i = from; i < to; i++) own += x[i] != 0;
  unsigned slot = countBefore(own, total);
  for (unsigned i = from; i < to && slot < slots; i++) {
    if (x[i] != 0) indices[slot++] = i;
  }
  for (unsigned i = total + threadIdx.x; i < slots; i += BLOCK) indices[i] = 0;
}

KERNEL gatherRows(const unsigned xRows, const unsigned yRows, const unsigned width, const Type type,
                  const Type indexType, const void* const x, const int* const indices,
                  void* const y, float* const fault) {
  FOR_EACH(i, yRows * width) {
    const unsigned source = rowIndex(indexType, indices, i / width, xRows, fault);
    store(type, y, i, source == NO_INDEX ? 0 : load(type, x, source * width + i % width));
  }
}

// Adds to y. Each thread owns one column of the rows of y that are equal modulo `owners`, a power
// of two, so every sum is made by one thread in the order of x.
KERNEL addRows(const unsigned xRows, const unsigned yRows, const unsigned width,
               const unsigned owners, const Type indexType, const float* const x,
               const int* const indices, float* const y) {
  FOR_EACH(i, owners * width) {
    const unsigned owner = i / width, column = i % width;
    // The latest row's sum stays in a register, and the loads for several rows travel together.
    constexpr unsigned AHEAD = 16;
    unsigned held = NO_INDEX;
    float sum = 0;
    for (unsigned first = 0; first < xRows; first += AHEAD) {
      unsigned targets[AHEAD];
      float terms[AHEAD];
#pragma unroll
      for (unsigned n = 0; n < AHEAD; n++) {
        const unsigned target = rowIndex(indexType, indices, min(first + n, xRows - 1), yRows, nullptr);
        targets[n] = first + n < xRows && (target & (owners - 1)) == owner ? target : NO_INDEX;
      }
#pragma unroll
      for (unsigned n = 0; n < AHEAD; n++) terms[n] = targets[n] == NO_INDEX ? 0 : x[(first + n) * width + column];
#pragma unroll
      for (unsigned n = 0; n < AHEAD; n++) {
        if (targets[n] == NO_INDEX) continue;
        if (targets[n] != held) {
          if (held != NO_INDEX) y[held * width + column] = sum;
          held = targets[n];
          sum = y[held * width + column];
        }
        sum += terms[n];
      }
    }
    if (held != NO_INDEX) y[held * width + column] = sum;
  }
}

// Finds where each index first occurs, or gives NO_INDEX if it is out of range.
KERNEL firstOccurrences(const unsigned count, const unsigned limit, const Type indexType,
                        const int* const indices, unsigned* const firsts) {
  FOR_EACH(i, count) {
    const unsigned index = rowIndex(indexType, indices, i, limit, nullptr);
    unsigned first = 0;
    while (rowIndex(indexType, indices, first, limit, nullptr) != index) first++;
    firsts[i] = index == NO_INDEX ? NO_INDEX : first;
  }
}

// For one block. As in nonZero, each thread lists the first occurrences in a stretch of its own.
KERNEL listDistinct(const unsigned count, const unsigned limit, const unsigned slots,
                    const Type indexType, const int* const indices, const unsigned* const firsts,
                    int* const distinct, int* const places) {
  const unsigned from = stretchStart(count, threadIdx.x), to = stretchStart(count, threadIdx.x + 1);
  unsigned own = 0, total;
  for (unsigned i = from; i < to; i++) own += firsts[i] == i;
  unsigned slot = countBefore(own, total);
  for (unsigned i = from; i < to; i++) {
    if (firsts[i] == i) {
      distinct[slot] = rowIndex(indexType, indices, i, limit, nullptr);
      places[i] = slot++;
    }
  }
  for (unsigned i = total + threadIdx.x; i < slots; i += BLOCK) distinct[i] = -1;
  __syncthreads();
  for (unsigned i = threadIdx.x; i < count; i += BLOCK) {
    if (firsts[i] != i) places[i] = firsts[i] == NO_INDEX ? -1 : places[firsts[i]];
  }
}

// For one block, all of whose threads read the cursor before one of them moves it.
KERNEL append(const unsigned rowCount, const unsigned width, const float* const x,
              float* const rows, float* const cursor) {
  const unsigned row = __float2int_rz(cursor[0]);
  for (unsigned i = threadIdx.x; row < rowCount && i < width; i += BLOCK) rows[row * width + i] = x[i];
  __syncthreads();
  if (threadIdx.x == 0) cursor[0] += 1;
}
