// Attention within packed rows on tensor cores, for heads of 32 or 64. A warp takes 16 tokens of one
// head, and passes over the rest of their row. So a short row leaves no thread waiting for a long one.
#include "fragments.cuh"
#include "grid.cuh"
#include "heads.cuh"

struct Strides {
  unsigned q, k, v;
};

// The inputs that both directions have. q, k and v are of one type.
struct Inputs {
  Heads heads;
  float scale, dropout;
  Strides strides;
  const Real *q, *k, *v;
  const int* offsets;
  const float *bias, *drawKey;
};

// The tokens from first on, of the row from start up to end.
struct Task {
  unsigned head, part, first, start, end;

  __device__ unsigned own(int n) const { return min(first + Scores::row(n), end - 1); }
};

// The warps of a block take neighbouring tokens of one head, and so share the others' in the cache.
template <class Body>
__device__ inline void forEachTask(const Inputs& in, unsigned parts, Body body) {
  const Heads& heads = in.heads;
  const unsigned tasks = heads.packing.rows * heads.count * parts * heads.tiles;
  for (unsigned task = (blockIdx.x * BLOCK + threadIdx.x) / WARP; task < tasks; task += gridDim.x * (BLOCK / WARP)) {
    const unsigned group = task / heads.tiles, row = group / parts / heads.count;
    const unsigned start = heads.packing.start(in.offsets, row), end = heads.packing.end(in.offsets, row);
    for (unsigned first = start + task % heads.tiles * TOKENS; first < end; first += heads.tiles * TOKENS) {
      body(Task{group / parts % heads.count, group % parts, first, start, end});
    }
  }
}

// Gives zeros to the tokens that are in no row.
__device__ inline void clearPadding(const Inputs& in, Real* y, unsigned width) {
  const Packing& packing = in.heads.packing;
  const unsigned before = packing.start(in.offsets, 0) * width;
  const unsigned used = packing.start(in.offsets, packing.rows) * width - before;
  FOR_EACH(i, packing.tokens * width - used) Pack<1>{}.store(y, i < before ? i : i + used);
}

// Combines the values of the four threads that share a token.
template <class Combine>
__device__ inline float overToken(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0u, value, 1));
  return combine(value, __shfl_xor_sync(~0u, value, 2));
}

__device__ inline float sumOverToken(float value) {
  return overToken(value, [](float a, float b) { return a + b; });
}

// The sums are kept relative to the largest score so far, and rescaled when that rises.
template <class F>
__device__ inline void attend(const Inputs& in, const Task& task, Real* y, float* logSums) {
  using Band = typename F::Band;
  constexpr float LOWEST = -0x1.fffffep127f;
  const Heads& heads = in.heads;
  const Draws draws(in.drawKey, heads.salt);
  const typename F::Rows queries(Band(in.q, in.strides.q, task.head, task.end), task.first);
  const Band keys(in.k, in.strides.k, task.head, task.end), values(in.v, in.strides.v, task.head, task.end);
  typename F::Sums sums;
  float tops[2] = {LOWEST, LOWEST}, totals[2] = {};
  for (unsigned others = task.start; others < (heads.causal ? task.first + 1 : task.end); others += TOKENS) {
    Scores w = queries.dots(keys, others);
    float factors[2];
#pragma unroll
    for (int h = 0; h < 2; h++) {
      const unsigned query = task.own(2 * h), seen = heads.causal ? query + 1 : task.end;
      float top = tops[h];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        float& score = w.of[i / 2][2 * h + i % 2];
        const unsigned key = others + Scores::column(i / 2, i);
        score = key < seen ? in.scale * score + heads.biasOf(in.bias, task.head, query, key) : -INFINITY;
        top = fmaxf(top, score);
      }
      top = overToken(top, [](float a, float b) { return fmaxf(a, b); });
      factors[h] = __expf(tops[h] - top);
      tops[h] = top;
      totals[h] *= factors[h];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        float& score = w.of[i / 2][2 * h + i % 2];
        score = __expf(score - top);
        totals[h] += score;
      }
      if (in.drawKey) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
          w.of[i / 2][2 * h + i % 2] *= heads.kept(draws, in.dropout, query * heads.count + task.head,
                                                  others + Scores::column(i / 2, i) - task.start);
        }
      }
    }
    sums.scale(factors);
    sums.add(w, values, others);
  }
#pragma unroll
  for (int h = 0; h < 2; h++) {
    totals[h] = sumOverToken(totals[h]);
    const unsigned query = task.first + Scores::row(2 * h);
    if (query < task.end && threadIdx.x % 4 == 0) {
      logSums[query * heads.count + task.head] = tops[h] + logf(totals[h]);
    }
  }
  sums.scale({1 / totals[0], 1 / totals[1]});
  sums.store(y, heads.count * heads.size, task.head, task.first, task.end);
}

// What the backward direction reads beside the Inputs. dy has the type of q.
struct Saved {
  const Real* dy;
  const float *logSums, *dots;
};

enum Gradient { QUERIES, KEYS, VALUES, GRADIENTS };

// The task's own tokens are those whose gradient it gives. The formulas are Op.AttentionGradient's.
template <class F, Gradient OF>
__device__ inline void differentiate(const Inputs& in, const Saved& saved, const Task& task, Real* result,
                                     float* biasTerms) {
  using Band = typename F::Band;
  constexpr bool OWN_KEYS = OF != QUERIES;
  const Heads& heads = in.heads;
  const Draws draws(in.drawKey, heads.salt);
  const unsigned width = heads.count * heads.size;
  const Band q(in.q, in.strides.q, task.head, task.end), k(in.k, in.strides.k, task.head, task.end);
  const Band v(in.v, in.strides.v, task.head, task.end), dy(saved.dy, width, task.head, task.end);
  const typename F::Rows scored(OWN_KEYS ? k : q, task.first), sloped(OWN_KEYS ? v : dy, task.first);
  typename F::Sums sums;
  // Many keys share the bias's first and last column; each of the others belongs to one.
  float outermost[2][2] = {};
  const unsigned to = heads.causal && !OWN_KEYS ? task.first + 1 : task.end;
  for (unsigned others = heads.causal && OWN_KEYS ? task.first : task.start; others < to; others += TOKENS) {
    Scores w = scored.dots(OWN_KEYS ? q : k, others), slopes;
    if constexpr (OF != VALUES) slopes = sloped.dots(OWN_KEYS ? dy : v, others);
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const int half = i / 4, n = i % 4;
      const unsigned next = others + Scores::column(half, n), other = min(next, task.end - 1);
      const unsigned query = OWN_KEYS ? other : task.own(n), key = OWN_KEYS ? task.own(n) : other;
      const unsigned place = query * heads.count + task.head;
      const bool seen = next < task.end && (!heads.causal || key <= query);
      const float kept = in.drawKey ? heads.kept(draws, in.dropout, place, key - task.start) : 1;
      const float score = in.scale * w.of[half][n] + heads.biasOf(in.bias, task.head, query, key);
      const float factor = OF == VALUES ? kept : kept * slopes.of[half][n] - saved.dots[place];
      w.of[half][n] = seen ? __expf(score - saved.logSums[place]) * factor : 0;
      if (OF == QUERIES && biasTerms && seen) {
        const int column = heads.column(query, key);
        if (column == 0) {
          outermost[n / 2][0] += w.of[half][n];
        } else if (column == heads.span - 1) {
          outermost[n / 2][1] += w.of[half][n];
        } else if (task.first + Scores::row(n) < task.end) {
          biasTerms[place * heads.span + column] = w.of[half][n];
        }
      }
    }
    sums.add(w, OF == QUERIES ? k : OF == KEYS ? q : dy, others);
  }
  if (OF != VALUES) sums.scale({in.scale, in.scale});
  sums.store(result, width, task.head, task.first, task.end);
  if (OF == QUERIES && biasTerms) {
#pragma unroll
    for (int h = 0; h < 2; h++) {
      const float before = sumOverToken(outermost[h][0]), after = sumOverToken(outermost[h][1]);
      const unsigned query = task.first + Scores::row(2 * h);
      if (query < task.end && threadIdx.x % 4 == 0) {
        float* const terms = biasTerms + (query * heads.count + task.head) * heads.span;
        terms[heads.span - 1] = after;
        terms[0] = before;
      }
    }
  }
}

template <Factors FACTORS>
__device__ inline void forward(const Inputs& in, Real* y, float* logSums) {
  forEachTask(in, 1, [&](const Task& task) {
    in.heads.size == 32 ? attend<Fragments<32, FACTORS>>(in, task, y, logSums)
                        : attend<Fragments<64, FACTORS>>(in, task, y, logSums);
  });
  clearPadding(in, y, in.heads.count * in.heads.size);
  clearPadding(in, reinterpret_cast<Real*>(logSums), in.heads.count);
}

template <class F>
__device__ inline void backward(const Inputs& in, const Saved& saved, Real* dq, Real* dk, Real* dv, float* biasTerms) {
  forEachTask(in, GRADIENTS, [&](const Task& task) {
    task.part == QUERIES ? differentiate<F, QUERIES>(in, saved, task, dq, biasTerms)
    : task.part == KEYS  ? differentiate<F, KEYS>(in, saved, task, dk, nullptr)
                         : differentiate<F, VALUES>(in, saved, task, dv, nullptr);
  });
}

template <Factors FACTORS>
__device__ inline void backward(const Inputs& in, const Saved& saved, Real* dq, Real* dk, Real* dv, float* biasTerms) {
  in.heads.size == 32 ? backward<Fragments<32, FACTORS>>(in, saved, dq, dk, dv, biasTerms)
                      : backward<Fragments<64, FACTORS>>(in, saved, dq, dk, dv, biasTerms);
  const unsigned width = in.heads.count * in.heads.size;
  clearPadding(in, dq, width);
  clearPadding(in, dk, width);
  clearPadding(in, dv, width);
}

KERNEL flashAttentionBfloat16(const Heads heads, const float scale, const float dropout, const Strides strides,
                              const Real* const q, const Real* const k, const Real* const v,
                              const int* const offsets, const float* const bias, const float* const drawKey,
                              Real* const y, float* const logSums) {
  forward<Factors::BFLOAT16>({heads, scale, dropout, strides, q, k, v, offsets, bias, drawKey}, y, logSums);
}

// The sum of dy y for each head of each token.
KERNEL flashAttentionDots(const unsigned count, const unsigned size, const Real* const y,
                          const Real* const dy, float* const dots) {
  FOR_EACH(i, count) {
    float dot = 0;
    for (unsigned at = i * size; at < (i + 1) * size; at += 8) {
      const Pack<8> values = Pack<8>::at(y, at), g = Pack<8>::at(dy, at);
      for (int j = 0; j < 8; j++) dot += values.of[j] * g.of[j];
    }
    dots[i] = dot;
  }
}

// biasTerms, if given, has to start as zeros.
KERNEL flashAttentionGradientBfloat16(const Heads heads, const float scale, const float dropout,
                                      const Strides strides, const Real* const q, const Real* const k,
                                      const Real* const v, const int* const offsets, const float* const bias,
                                      const float* const drawKey, const Real* const dy,
                                      const float* const logSums, const float* const dots, Real* const dq,
                                      Real* const dk, Real* const dv, float* const biasTerms) {
  backward<Factors::BFLOAT16>({heads, scale, dropout, strides, q, k, v, offsets, bias, drawKey},
                              {dy, logSums, dots}, dq, dk, dv, biasTerms);
}

// Floats need twice the registers.
#undef RESIDENT_BLOCKS
#define RESIDENT_BLOCKS 1

KERNEL flashAttention(const unsigned split, const Heads heads, const float scale, const float dropout,
                      const Strides strides, const Real* const q, const Real* const k, const Real* const v,
                      const int* const offsets, const float* const bias, const float* const drawKey,
                      Real* const y, float* const logSums) {
  const Inputs in = {heads, scale, dropout, strides, q, k, v, offsets, bias, drawKey};
  split ? forward<Factors::SPLIT>(in, y, logSums) : forward<Factors::TF32>(in, y, logSums);
}

KERNEL flashAttentionGradient(const unsigned split, const Heads heads, const float scale, const float dropout,
                              const Strides strides, const Real* const q, const Real* const k,
                              const Real* const v, const int* const offsets, const float* const bias,
                              const float* const drawKey, const Real* const dy, const float* const logSums,
                              const float* const dots, Real* const dq, Real* const dk, Real* const dv,
                              float* const biasTerms) {
  const Inputs in = {heads, scale, dropout, strides, q, k, v, offsets, bias, drawKey};
  split ? backward<Factors::SPLIT>(in, {dy, logSums, dots}, dq, dk, dv, biasTerms)
        : backward<Factors::TF32>(in, {dy, logSums, dots}, dq, dk, dv, biasTerms);
}
