// The solvers' updates.
#include "grid.cuh"

// Applies a rule to each of count values if width is 0. Otherwise it takes count rows of that width,
// and of those only the ones with a gradient, which it uses up.
template <typename Rule>
__device__ inline void descend(const unsigned count, const unsigned width, float* const gradient,
                               const Rule rule) {
  if (width == 0) {
    FOR_EACH(i, count) rule(i);
    return;
  }
  FOR_EACH(row, count) {
    const unsigned from = row * width, to = from + width;
    bool moves = false;
    for (unsigned i = from; i < to; i++) moves |= gradient[i] != 0;
    for (unsigned i = from; moves && i < to; i++) {
      rule(i);
      gradient[i] = 0;
    }
  }
}

KERNEL sgd(const unsigned count, const unsigned width, const float rateFactor, const float decay,
           const float momentum, const float* const rate, float* const gradient,
           float* const weights, float* const history) {
  const float r = rate[0] * rateFactor;
  descend(count, width, gradient, [=](const unsigned i) {
    const float weight = weights[i];
    const float step = momentum * history[i] + r * (gradient[i] + decay * weight);
    history[i] = step;
    weights[i] = weight - step;
  });
}

KERNEL adam(const unsigned count, const unsigned width, const float rateFactor, const float decay,
            const float beta1, const float beta2, const float epsilon, const float* const rate,
            float* const gradient, float* const weights, float* const m, float* const v) {
  const float r = rate[0] * rateFactor;
  descend(count, width, gradient, [=](const unsigned i) {
    const float weight = weights[i];
    const float g = gradient[i] + decay * weight;
    const float first = beta1 * m[i] + (1 - beta1) * g;
    const float second = beta2 * v[i] + (1 - beta2) * g * g;
    m[i] = first;
    v[i] = second;
    weights[i] = weight - r * (first / (sqrtf(second) + epsilon));
  });
}
