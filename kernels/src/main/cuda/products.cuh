// A tiled matrix product whose operands are read through index maps, so that the same code is a
// dense layer and each pass of a convolution. Product.java writes the maps.
#pragma once

#include "grid.cuh"
#include "packs.cuh"

// What one index adds to an element's offset, and to its row and column in an image.
struct alignas(8) Place {
  int offset;
  short h, w;
};

// An index with three digits. One past the end lies far outside any image.
struct Axis {
  unsigned count, extents[2];
  struct Step {
    int offset, h, w;
  } origin, steps[3];

  __device__ Place at(unsigned index) const {
    if (index >= count) return {0, -30000, 0};
    const unsigned rest = index / extents[0];
    const int top = rest / extents[1], middle = rest - top * extents[1], low = index - rest * extents[0];
    return {origin.offset + low * steps[0].offset + middle * steps[1].offset + top * steps[2].offset,
            short(origin.h + low * steps[0].h + middle * steps[1].h + top * steps[2].h),
            short(origin.w + low * steps[0].w + middle * steps[1].w + top * steps[2].w)};
  }
};

// A matrix of outer by depth values, which are 0 where they fall outside an image.
struct Operand {
  Axis outer, depth;
  unsigned height, width;
  unsigned alongDepth;  // Which way neighbours in memory run.
  unsigned packed;      // Whether four of them can be read as one.

  template <int N>
  __device__ Pack<N> read(const float* __restrict__ values, Place p, Place q) const {
    const bool inside = unsigned(p.h + q.h) < height && unsigned(p.w + q.w) < width;
    return inside ? Pack<N>::at(values + (p.offset + q.offset)) : Pack<N>{};
  }
};

struct Result {
  Axis rows;
  unsigned columns, columnStride, packed;
};

// The depth is cut into parts, whose results lie one after another.
struct Product {
  Operand a, b;
  Result y;
  unsigned parts, partDepth;
};

// The places along the depth are worked out this many at a time, by half of a block.
constexpr unsigned STRETCH = BLOCK / 2;

// Brings slices of an operand through registers into shared memory, four values at a time.
template <int EXTENT, int DEPTH>
struct Panel {
  static constexpr int QUADS = EXTENT * DEPTH / 4, EACH = (QUADS + BLOCK - 1) / BLOCK;
  static constexpr int PITCH = EXTENT + 4, FLOATS = DEPTH * PITCH;

  Pack<4> held[EACH];

  // With the spare columns, this spreads a transposing store over all the banks.
  __device__ static unsigned slot(unsigned k, unsigned r) { return k * PITCH + (r ^ (k & 8)); }

  __device__ static unsigned outerOf(unsigned quad, bool alongDepth) {
    return alongDepth ? quad / 4 % EXTENT : quad % (EXTENT / 4) * 4;
  }

  __device__ static unsigned depthOf(unsigned quad, bool alongDepth) {
    return alongDepth ? quad % 4 * 4 + quad / (4 * EXTENT) * 16 : quad / (EXTENT / 4);
  }

  __device__ void fetch(const Operand& m, const float* values, const Place* outer, const Place* depth) {
#pragma unroll
    for (int j = 0; j < EACH; j++) {
      const unsigned quad = threadIdx.x + j * BLOCK;
      if (QUADS < BLOCK && quad >= QUADS) return;
      const Place* const p = outer + outerOf(quad, m.alongDepth);
      const Place* const q = depth + depthOf(quad, m.alongDepth);
      if (m.packed) {
        held[j] = m.read<4>(values, *p, *q);
      } else {
        for (int i = 0; i < 4; i++) {
          held[j].of[i] = m.read<1>(values, p[m.alongDepth ? 0 : i], q[m.alongDepth ? i : 0]).of[0];
        }
      }
    }
  }

  __device__ void stash(const Operand& m, float* slice) const {
#pragma unroll
    for (int j = 0; j < EACH; j++) {
      const unsigned quad = threadIdx.x + j * BLOCK;
      if (QUADS < BLOCK && quad >= QUADS) return;
      float* const first = slice + slot(depthOf(quad, m.alongDepth), outerOf(quad, m.alongDepth));
      if (m.alongDepth) {
        for (int i = 0; i < 4; i++) first[i * PITCH] = held[j].of[i];
      } else {
        held[j].store(first);
      }
    }
  }
};

// A block makes ROWS by COLUMNS results at a time, and a thread DOWN by ACROSS squares of 4 by 4.
// If that leaves threads over, groups of them share the DEPTH of each slice.
template <int ROWS, int COLUMNS, int DEPTH, int DOWN, int ACROSS>
class Tile {
  using A = Panel<ROWS, DEPTH>;
  using B = Panel<COLUMNS, DEPTH>;
  static constexpr int BAND = ROWS / DOWN, STRIP = COLUMNS / ACROSS;
  static constexpr int GROUP = BAND / 4 * (STRIP / 4), GROUPS = BLOCK / GROUP, SHARE = DEPTH / GROUPS;
  static_assert(SHARE % 8 == 0 && GROUPS * BAND * COLUMNS <= 2 * (A::FLOATS + B::FLOATS));

  struct Shared {
    alignas(16) float slices[2][A::FLOATS + B::FLOATS];
    Place aOuter[ROWS], bOuter[COLUMNS], depth[2][2][STRETCH];
    int rowOffsets[ROWS];
  };

  Shared& shared;
  const Product& product;
  const unsigned group = threadIdx.x / GROUP;
  const unsigned row = threadIdx.x % GROUP / (STRIP / 4) * 4, column = threadIdx.x % (STRIP / 4) * 4;
  Pack<4> sums[DOWN][4][ACROSS] = {};

  __device__ Tile(Shared& memory, const Product& all) : shared(memory), product(all) {}

  __device__ void mapDepth(unsigned from, unsigned done) const {
    const unsigned i = threadIdx.x % STRETCH;
    Place(&places)[2][STRETCH] = shared.depth[done / STRETCH % 2];
    if (threadIdx.x < STRETCH) {
      places[0][i] = product.a.depth.at(from + done + i);
    } else {
      places[1][i] = product.b.depth.at(from + done + i);
    }
  }

  __device__ void multiplySlice(const float* slice) {
#pragma unroll 1
    for (unsigned first = group * SHARE; first < (group + 1) * SHARE; first += 8) {
      const float* const a = slice + A::slot(first, row);
      const float* const b = slice + A::FLOATS + B::slot(first, column);
#pragma unroll
      for (int k = 0; k < 8; k++) {
        Pack<4> left[DOWN], right[ACROSS];
        for (int d = 0; d < DOWN; d++) left[d] = Pack<4>::at(a + k * A::PITCH + d * BAND);
        for (int s = 0; s < ACROSS; s++) right[s] = Pack<4>::at(b + k * B::PITCH + s * STRIP);
#pragma unroll
        for (int n = 0; n < DOWN * 4 * ACROSS; n++) {
          const int d = n / ACROSS / 4, i = n / ACROSS % 4, s = n % ACROSS;
          for (int j = 0; j < 4; j++) sums[d][i][s].of[j] += left[d].of[i] * right[s].of[j];
        }
      }
    }
  }

  // While one slice is multiplied, the next is on its way from memory.
  __device__ void multiply(const float* a, const float* b, unsigned from, unsigned depth) {
    A aPanel;
    B bPanel;
#pragma unroll 1
    for (unsigned done = 0; done < depth + DEPTH; done += DEPTH) {
      float* const slice = shared.slices[done / DEPTH % 2];
      if (done > 0) {
        aPanel.stash(product.a, slice);
        bPanel.stash(product.b, slice + A::FLOATS);
      }
      if (done % STRETCH == 0) mapDepth(from, done);
      __syncthreads();
      if (done < depth) {
        const Place(&places)[2][STRETCH] = shared.depth[done / STRETCH % 2];
        aPanel.fetch(product.a, a, shared.aOuter, places[0] + done % STRETCH);
        bPanel.fetch(product.b, b, shared.bOuter, places[1] + done % STRETCH);
      }
      if (done > 0) multiplySlice(slice);
    }
  }

  // One band at a time goes through shared memory, where the groups' sums meet.
  template <int N>
  __device__ void write(int band, unsigned top, unsigned left, const float* __restrict__ bias,
                        const Finish& finish, float* __restrict__ y) const {
    const float* const staged = reinterpret_cast<const float*>(shared.slices);
#pragma unroll(N == 4 ? 4 : 1)
    for (unsigned at = threadIdx.x * N; at < BAND * COLUMNS; at += BLOCK * N) {
      const unsigned r = band * BAND + at / COLUMNS, c = left + at % COLUMNS;
      if (top + r >= product.y.rows.count || c >= product.y.columns) continue;
      Pack<N> total = Pack<N>::at(staged + at);
      for (int g = 1; g < GROUPS; g++) total = total + Pack<N>::at(staged + g * BAND * COLUMNS + at);
      if (bias) total = total + Pack<N>::at(bias + c);
      const unsigned offset = shared.rowOffsets[r] + c * product.y.columnStride;
      finish(total, offset).store(y + offset);
    }
  }

  __device__ void stage(int band) const {
    float* const first =
        reinterpret_cast<float*>(shared.slices) + (group * BAND + row) * COLUMNS + column;
    for (int i = 0; i < 4; i++) {
      for (int s = 0; s < ACROSS; s++) sums[band][i][s].store(first + i * COLUMNS + s * STRIP);
    }
  }

 public:
  __device__ static void run(const Product& product, const float* a, const float* b,
                             const float* bias, const Finish& finish, float* y) {
    __shared__ Shared shared;
    const unsigned down = (product.y.rows.count + ROWS - 1) / ROWS;
    const unsigned across = (product.y.columns + COLUMNS - 1) / COLUMNS;
    for (unsigned task = blockIdx.x; task < down * across * product.parts; task += gridDim.x) {
      const unsigned left = task % across * COLUMNS, top = task / across % down * ROWS;
      const unsigned part = task / across / down, from = part * product.partDepth;
      if (threadIdx.x < ROWS) {
        shared.aOuter[threadIdx.x] = product.a.outer.at(top + threadIdx.x);
        shared.rowOffsets[threadIdx.x] = product.y.rows.at(top + threadIdx.x).offset;
      }
      if (threadIdx.x < COLUMNS) shared.bOuter[threadIdx.x] = product.b.outer.at(left + threadIdx.x);
      Tile tile(shared, product);
      tile.multiply(a, b, from, min(product.partDepth, product.a.depth.count - from));
      float* const own = y + part * product.y.rows.count * product.y.columns;
#pragma unroll
      for (int band = 0; band < DOWN; band++) {
        __syncthreads();
        tile.stage(band);
        __syncthreads();
        product.y.packed ? tile.template write<4>(band, top, left, bias, finish, own)
                         : tile.template write<1>(band, top, left, bias, finish, own);
      }
      __syncthreads();
    }
  }
};
