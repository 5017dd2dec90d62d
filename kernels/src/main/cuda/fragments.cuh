// A warp's products over one head's vectors of 16 tokens, read straight from global memory.
//
// A sum is the same in any order of its terms, and a product's columns may be put in any order as
// long as the result's are too. So each thread reads neighbouring values, sixteen bytes at a time,
// and nothing has to pass through shared memory.
#pragma once
#include "mma.cuh"
#include "packs.cuh"

constexpr unsigned WARP = 32, TOKENS = 16;

// How the factors enter the tensor cores. With SPLIT, each float is the sum of two TF32 values.
enum class Factors { BFLOAT16, TF32, SPLIT };

template <int N>
struct alignas(N < 4 ? 4 * N : 16) Words {
  unsigned of[N];
};

// A thread's part of a matrix of 16 by 16 tokens: [column / 8][2 (row / 8) + column % 2].
struct Scores {
  float of[2][4] = {};

  __device__ static unsigned row(int n) { return threadIdx.x % WARP / 4 + n / 2 * 8; }

  __device__ static unsigned column(int half, int n) { return 8 * half + threadIdx.x % 4 * 2 + n % 2; }
};

template <int SIZE, Factors FACTORS>
struct Fragments {
  static constexpr bool NARROW = FACTORS == Factors::BFLOAT16;
  static constexpr int PER_WORD = NARROW ? 2 : 1, WORDS = SIZE / PER_WORD, EIGHTH = SIZE / 8;

  // One head's vectors. In place of a token beyond its row, the row's last is read.
  struct Band {
    const unsigned* words;
    unsigned stride, last;

    __device__ Band(const Real* x, unsigned tokenStride, unsigned head, unsigned end)
        : words(reinterpret_cast<const unsigned*>(reinterpret_cast<const char*>(x) - NARROW) + head * WORDS),
          stride(tokenStride / PER_WORD),
          last(end - 1) {}

    template <int N>
    __device__ Words<N> at(unsigned token, unsigned word) const {
      return *reinterpret_cast<const Words<N>*>(words + min(token, last) * stride + word);
    }
  };

  // The vectors of eight tokens, each spread over four threads.
  struct Vectors {
    Words<4> of[WORDS / 16];

    __device__ Vectors(const Band& band, unsigned first) {
#pragma unroll
      for (int i = 0; i < WORDS / 16; i++) {
        of[i] = band.template at<4>(first + Scores::row(0), 16 * i + threadIdx.x % 4 * 4);
      }
    }
  };

  // The vectors of the rows of a Scores.
  struct Rows {
    Vectors top, bottom;

    __device__ Rows(const Band& band, unsigned first) : top(band, first), bottom(band, first + 8) {}

    // Returns their dot products with the vectors of 16 other tokens.
    __device__ Scores dots(const Band& band, unsigned first) const {
      Scores scores;
#pragma unroll
      for (int half = 0; half < 2; half++) {
        const Vectors others(band, first + 8 * half);
#pragma unroll
        for (int i = 0; i < WORDS / 4; i += 2) {
          const unsigned *p = top.of[i / 4].of + i % 4, *q = bottom.of[i / 4].of + i % 4;
          const unsigned* r = others.of[i / 4].of + i % 4;
          addProduct(scores.of[half], {p[0], q[0], p[1], q[1]}, {r[0], r[1]});
        }
      }
      return scores;
    }
  };

  // A weighted sum of vectors for each of 16 tokens. of[j][n] belongs to the token Scores::row(n),
  // at the place EIGHTH Scores::column(0, n) + j.
  struct Sums {
    float of[EIGHTH][4] = {};

    __device__ void add(const Scores& w, const Band& band, unsigned first) {
      Words<WORDS / 8> terms[4];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        terms[i] = band.template at<WORDS / 8>(first + Scores::column(i / 2, i), Scores::row(0) * (WORDS / 8));
      }
      const auto pair = [&](int half, int n) { return bfloat16Pair(w.of[half][n], w.of[half][n + 1]); };
      const auto bits = [&](int half, int n) { return __float_as_uint(w.of[half][n]); };
#pragma unroll
      for (int j = 0; j < EIGHTH; j++) {
        if constexpr (NARROW) {
          const auto across = [&](int i) {
            return __byte_perm(terms[i].of[j / 2], terms[i + 1].of[j / 2], j % 2 ? 0x7632 : 0x5410);
          };
          addProduct(of[j], {pair(0, 0), pair(0, 2), pair(1, 0), pair(1, 2)}, {across(0), across(2)});
        } else {
#pragma unroll
          for (int half = 0; half < 2; half++) {
            addProduct(of[j], {bits(half, 0), bits(half, 2), bits(half, 1), bits(half, 3)},
                       {terms[2 * half].of[j], terms[2 * half + 1].of[j]});
          }
        }
      }
    }

    // Takes one factor for each of the thread's two tokens.
    __device__ void scale(const float (&factors)[2]) {
#pragma unroll
      for (int i = 0; i < 4 * EIGHTH; i++) of[i / 4][i % 4] *= factors[i % 4 / 2];
    }

    __device__ void store(Real* y, unsigned width, unsigned head, unsigned first, unsigned end) const {
#pragma unroll
      for (int n = 0; n < 4; n++) {
        Pack<EIGHTH> values;
#pragma unroll
        for (int j = 0; j < EIGHTH; j++) values.of[j] = of[j][n];
        const unsigned token = first + Scores::row(n);
        if (token < end) values.store(y, token * width + head * SIZE + Scores::column(0, n) * EIGHTH);
      }
    }
  };

 private:
  template <int N>
  __device__ static void split(const unsigned (&x)[N], unsigned (&high)[N], unsigned (&low)[N]) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      high[i] = nearestTf32(__uint_as_float(x[i]));
      low[i] = __float_as_uint(__uint_as_float(x[i]) - __uint_as_float(high[i]));
    }
  }

  __device__ static void addProduct(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
    if constexpr (NARROW) {
      mmaBfloat16(c, a, b);
    } else {
      unsigned aHigh[4], aLow[4], bHigh[2], bLow[2];
      split(a, aHigh, aLow);
      split(b, bHigh, bLow);
      if constexpr (FACTORS == Factors::TF32) {
        mmaTf32(c, aHigh, bHigh);
      } else {
        // Tensor cores truncate their sums, which would bias a long one.
        float term[4] = {};
        mmaTf32(term, aLow, bHigh);
        mmaTf32(term, aHigh, bLow);
        mmaTf32(term, aHigh, bHigh);
#pragma unroll
        for (int n = 0; n < 4; n++) c[n] += term[n];
      }
    }
  }
};
