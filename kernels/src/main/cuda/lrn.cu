// Local response normalisation across channels.
#include "grid.cuh"
#include "shapes.cuh"

// Adds up term(offset, channel) over the window around the element at offset i, of channel c.
template <class Term>
__device__ inline float windowSum(const Channels& channels, unsigned size, unsigned i, unsigned c,
                                  Term term) {
  const unsigned channelZero = i - c * channels.inner;
  const unsigned end = min(c + size / 2 + 1, channels.count);
  float total = 0;
#pragma unroll 1
  for (unsigned j = c - min(c, size / 2); j < end; j++) {
    total += term(channelZero + j * channels.inner, j);
  }
  return total;
}

// s = k + alpha / size * sum over the window of x^2.
__device__ inline float lrnScale(const Channels& channels, unsigned size, float alpha, float k,
                                 const float* x, unsigned i, unsigned c) {
  const auto square = [=](unsigned at, unsigned) { return x[at] * x[at]; };
  return k + alpha / size * windowSum(channels, size, i, c, square);
}

KERNEL lrn(const Channels channels, const unsigned size, const float alpha, const float beta,
           const float k, const float* const x, float* const y) {
  FOR_EACH(i, channels.elements()) {
    y[i] = x[i] * powf(lrnScale(channels, size, alpha, k, x, i, channels.channelOf(i)), -beta);
  }
}

// dx = dy s^-beta - 2 alpha beta / size * x * sum over the window of dy y / s.
KERNEL lrnGradient(const Channels channels, const unsigned size, const float alpha,
                   const float beta, const float k, const float* const x, const float* const y,
                   const float* const dy, float* const dx) {
  const auto ratio = [&](unsigned at, unsigned c) {
    return dy[at] * y[at] / lrnScale(channels, size, alpha, k, x, at, c);
  };
  FOR_EACH(i, channels.elements()) {
    const unsigned c = channels.channelOf(i);
    const float direct = dy[i] * powf(lrnScale(channels, size, alpha, k, x, i, c), -beta);
    dx[i] = direct - 2 * alpha * beta / size * x[i] * windowSum(channels, size, i, c, ratio);
  }
}
