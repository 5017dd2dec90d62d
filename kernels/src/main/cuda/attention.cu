// Attention within packed rows, for any size of head and any GPU. A block makes the scores of one
// square of tokens at a time and never stores them. No square reaches beyond its row, and padding
// is left as it is.
#include "heads.cuh"
#include "squares.cuh"

// The distances between the tokens of attentionProduct's matrices.
struct TokenStrides {
  unsigned a, b, c, d, terms;
};

// Calls body(head, part, first, start, end) for each square of tokens, from first on, of each row
// from start up to end, once for each head and part.
template <class Body>
__device__ void forEachSquare(const Heads& heads, const int* offsets, unsigned parts, Body body) {
  const unsigned perSquare = heads.count * parts;
  const unsigned long long tasks = 1ull * heads.packing.rows * heads.tiles * perSquare;
  for (unsigned long long task = blockIdx.x; task < tasks; task += gridDim.x) {
    const unsigned row = task / perSquare / heads.tiles, square = task / perSquare % heads.tiles;
    const unsigned start = heads.packing.start(offsets, row), end = heads.packing.end(offsets, row);
    for (unsigned first = start + square * SQUARE; first < end; first += heads.tiles * SQUARE) {
      body(task % perSquare / parts, task % parts, first, start, end);
    }
  }
}

// One head's vectors of the tokens from first up to end.
__device__ inline Factor vectors(const Heads& heads, const float* x, unsigned stride, unsigned head,
                                 unsigned first, unsigned end) {
  return {x + first * stride + head * heads.size, end - first, stride, 1};
}

// A sum of exponentials, as sum e^top.
struct ExpSum {
  float top, sum;

  __device__ void add(float otherTop, float otherSum) {
    const float both = fmaxf(top, otherTop);
    sum = sum * expf(top - both) + otherSum * expf(otherTop - both);
    top = both;
  }
};

KERNEL attentionLogSums(const Heads heads, const float scale, const unsigned qStride,
                        const unsigned kStride, const float* const q, const float* const k,
                        const int* const offsets, const float* const bias, float* const logSums) {
  constexpr float LOWEST = -0x1.fffffep127f;
  __shared__ ExpSum shares[SQUARE][SQUARE / 4];
  forEachSquare(heads, offsets, 1, [&](unsigned head, unsigned, unsigned first, unsigned start, unsigned end) {
    ExpSum own[4] = {{LOWEST, 0}, {LOWEST, 0}, {LOWEST, 0}, {LOWEST, 0}};
    for (unsigned keys = start; keys < (heads.causal ? first + 1 : end); keys += SQUARE) {
      Square scores;
      scores.addProduct(vectors(heads, q, qStride, head, first, end),
                        vectors(heads, k, kStride, head, keys, end), heads.size);
      for (int n = 0; n < Square::OWN; n++) {
        const unsigned query = first + Square::row(n), key = keys + Square::column(n);
        if (query < end && key < (heads.causal ? query + 1 : end)) {
          own[n / 4].add(scale * scores.of[n] + heads.biasOf(bias, head, query, key), 1);
        }
      }
    }
    for (int i = 0; i < 4; i++) shares[Square::row(4 * i)][Square::column(0) / 4] = own[i];
    __syncthreads();
    if (threadIdx.x < min(SQUARE, end - first)) {
      ExpSum all = {LOWEST, 0};
      for (const ExpSum& share : shares[threadIdx.x]) all.add(share.top, share.sum);
      logSums[(first + threadIdx.x) * heads.count + head] = all.top + logf(all.sum);
    }
    __syncthreads();
  });
}

// The sum of dy y for each head of each token.
KERNEL attentionDots(const unsigned count, const unsigned size, const float* const y,
                     const float* const dy, float* const dots) {
  FOR_EACH(i, count) {
    float dot = 0;
    for (unsigned at = i * size; at < (i + 1) * size; at++) dot += dy[at] * y[at];
    dots[i] = dot;
  }
}

// Gives w terms, which is each of y, dq, dk and dv. With p = exp(scale a b^T + bias - logSums) and
// dropout's factors m, w is m p, or if c is given, scale p (m c d^T - dots). The tokens of a, c and
// the result are the queries, or the keys if it is transposed. The pass for dq can add w / scale to
// biasTerms, where each query's entries belong to one thread.
KERNEL attentionProduct(const Heads heads, const float scale, const float dropout, const unsigned transposed,
                        const TokenStrides strides, const float* const a, const float* const b,
                        const float* const c, const float* const d, const float* const terms,
                        const int* const offsets, const float* const logSums,
                        const float* const bias, const float* const drawKey,
                        const float* const dots, float* const result, float* const biasTerms) {
  __shared__ float w[SQUARE][SQUARE + 1];
  const Draws draws(drawKey, heads.salt);
  const unsigned width = heads.count * heads.size, parts = (heads.size + SQUARE - 1) / SQUARE;
  forEachSquare(heads, offsets, parts, [&](unsigned head, unsigned part, unsigned first, unsigned start, unsigned end) {
    const unsigned left = head * heads.size + part * SQUARE, columns = heads.size - part * SQUARE;
    const unsigned from = heads.causal && transposed ? first : start;
    const unsigned to = heads.causal && !transposed ? first + 1 : end;
    Square sums;
    for (unsigned others = from; others < to; others += SQUARE) {
      Square scores, slopes;
      scores.addProduct(vectors(heads, a, strides.a, head, first, end),
                        vectors(heads, b, strides.b, head, others, end), heads.size);
      if (c) {
        slopes.addProduct(vectors(heads, c, strides.c, head, first, end),
                          vectors(heads, d, strides.d, head, others, end), heads.size);
      }
#pragma unroll
      for (int n = 0; n < Square::OWN; n++) {
        const unsigned own = first + Square::row(n), other = others + Square::column(n);
        const unsigned query = transposed ? other : own, key = transposed ? own : other;
        float weight = 0;
        if (query < end && key < (heads.causal ? query + 1 : end)) {
          const unsigned place = query * heads.count + head;
          const float kept = drawKey ? heads.kept(draws, dropout, place, key - start) : 1;
          weight = expf(scale * scores.of[n] + heads.biasOf(bias, head, query, key) - logSums[place]);
          weight *= c ? scale * (kept * slopes.of[n] - dots[place]) : kept;
        }
        w[Square::row(n)][Square::column(n)] = weight;
      }
      __syncthreads();
      if (biasTerms && part == 0 && threadIdx.x < min(SQUARE, end - first)) {
        const unsigned query = first + threadIdx.x;
        float* const sumsByColumn = biasTerms + (query * heads.count + head) * heads.span;
        for (unsigned i = 0; i < min(SQUARE, end - others); i++) {
          sumsByColumn[heads.column(query, others + i)] += w[threadIdx.x][i] / scale;
        }
      }
      sums.addProduct({&w[0][0], end - first, SQUARE + 1, 1},
                      {terms + others * strides.terms + left, columns, 1, strides.terms},
                      min(SQUARE, end - others));
    }
    sums.store(result + first * width + left, end - first, width, columns, 1);
  });
}
