// Operations on the rows of matrices.
#include "grid.cuh"
#include "indices.cuh"

// For one block. Each thread takes a stretch of x, whose indices follow those of the ones before.
KERNEL nonZero(const unsigned count, const unsigned slots, const float* const x,
               float* const indices) {
  __shared__ unsigned found[BLOCK];
  const unsigned from = (unsigned long long)count * threadIdx.x / BLOCK;
  const unsigned to = (unsigned long long)count * (threadIdx.x + 1) / BLOCK;
  unsigned own = 0;
  for (unsigned i = from; i < to; i++) own += x[i] != 0;
  found[threadIdx.x] = own;
  __syncthreads();
  unsigned slot = 0, total = 0;
  for (unsigned thread = 0; thread < BLOCK; thread++) {
    if (thread == threadIdx.x) slot = total;
    total += found[thread];
  }
  for (unsigned i = from; i < to && slot < slots; i++) {
    if (x[i] != 0) indices[slot++] = i;
  }
  for (unsigned i = total + threadIdx.x; i < slots; i += BLOCK) indices[i] = 0;
}

KERNEL gatherRows(const unsigned xRows, const unsigned yRows, const unsigned width,
                  const float* const x, const float* const indices, float* const y,
                  float* const fault) {
  FOR_EACH(i, yRows * width) {
    const unsigned source = checkedIndex(indices[i / width], xRows, Ignore{}, fault);
    y[i] = source == NO_INDEX ? 0 : x[source * width + i % width];
  }
}

// Adds to y. Each thread owns one column of the rows of y that are equal modulo `owners`, a power
// of two, so every sum is made by one thread in the order of x.
KERNEL scatterRows(const unsigned xRows, const unsigned yRows, const unsigned width,
                   const unsigned owners, const float* const x, const float* const indices,
                   float* const y) {
  FOR_EACH(i, owners * width) {
    const unsigned owner = i / width, column = i % width;
    for (unsigned row = 0; row < xRows; row++) {
      const unsigned target = checkedIndex(indices[row], yRows, Ignore{}, nullptr);
      if (target != NO_INDEX && (target & (owners - 1)) == owner) {
        y[target * width + column] += x[row * width + column];
      }
    }
  }
}

constexpr unsigned TILE = 32;
constexpr unsigned TILE_STEP = BLOCK / TILE;

struct Matrix {
  unsigned rows, columns, rowStride, columnStride;
};

// The spare column spreads a transposed store over all the banks of shared memory.
using Tile = float[TILE][TILE + 1];

// Copies a square of a matrix, with zeros beyond its edges, reading along its memory order.
__device__ inline void loadTile(Tile& tile, const Matrix& m, const float* values, unsigned top,
                                unsigned left) {
  const bool transposed = m.rowStride == 1;
  const unsigned fast = threadIdx.x % TILE;
  for (unsigned slow = threadIdx.x / TILE; slow < TILE; slow += TILE_STEP) {
    const unsigned r = transposed ? fast : slow, c = transposed ? slow : fast;
    const bool inside = top + r < m.rows && left + c < m.columns;
    tile[r][c] = inside ? values[(top + r) * m.rowStride + (left + c) * m.columnStride] : 0;
  }
}

// A block makes one tile of y at a time, and a thread every TILE_STEP-th value of one column.
KERNEL matMul(const Matrix aShape, const Matrix bShape, const float* const a, const float* const b,
              const float* const bias, float* const y) {
  __shared__ Tile aTile, bTile;
  const unsigned across = (bShape.columns + TILE - 1) / TILE;
  const unsigned tiles = (aShape.rows + TILE - 1) / TILE * across;
  const unsigned r = threadIdx.x / TILE, c = threadIdx.x % TILE;
  for (unsigned tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const unsigned top = tile / across * TILE, left = tile % across * TILE;
    float sums[TILE / TILE_STEP] = {};
    for (unsigned depth = 0; depth < aShape.columns; depth += TILE) {
      loadTile(aTile, aShape, a, top, depth);
      loadTile(bTile, bShape, b, depth, left);
      __syncthreads();
      for (unsigned k = 0; k < TILE; k++) {
        for (unsigned j = 0; j < TILE / TILE_STEP; j++) {
          sums[j] += aTile[r + j * TILE_STEP][k] * bTile[k][c];
        }
      }
      __syncthreads();
    }
    for (unsigned j = 0; j < TILE / TILE_STEP; j++) {
      const unsigned row = top + r + j * TILE_STEP, column = left + c;
      if (row < aShape.rows && column < bShape.columns) {
        y[row * bShape.columns + column] = sums[j] + (bias ? bias[column] : 0);
      }
    }
  }
}
