// The solvers' updates.
#include "grid.cuh"

KERNEL sgd(const unsigned count, const float rateFactor, const float decay, const float momentum,
           const float* const rate, const float* const gradient, float* const weights,
           float* const history) {
  const float r = rate[0] * rateFactor;
  FOR_EACH(i, count) {
    const float weight = weights[i];
    const float step = momentum * history[i] + r * (gradient[i] + decay * weight);
    history[i] = step;
    weights[i] = weight - step;
  }
}

KERNEL adam(const unsigned count, const float rateFactor, const float decay, const float beta1,
            const float beta2, const float epsilon, const float* const rate,
            const float* const gradient, float* const weights, float* const m, float* const v) {
  const float r = rate[0] * rateFactor;
  FOR_EACH(i, count) {
    const float weight = weights[i];
    const float g = gradient[i] + decay * weight;
    const float first = beta1 * m[i] + (1 - beta1) * g;
    const float second = beta2 * v[i] + (1 - beta2) * g * g;
    m[i] = first;
    v[i] = second;
    weights[i] = weight - r * (first / (sqrtf(second) + epsilon));
  }
}
