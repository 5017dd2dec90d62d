// The solvers' updates.
#include "grid.cuh"
#include "indices.cuh"

// Gives each of the gradient's count values to a rule, with the place of its weight. Unless width
// is 0, they are rows of that width, and those that are all zeros are left out. A list of rows, if
// there is one, says where each belongs in a table of `limit` rows.
template <typename Rule>
__device__ inline void descend(const unsigned count, const unsigned width, const unsigned limit,
                               const int* const rows, const float* const gradient,
                               const Rule rule) {
  if (width == 0) {
    FOR_EACH(i, count) rule(i, gradient[i]);
    return;
  }
  FOR_EACH(i, count) {
    const unsigned place = i / width;
    const unsigned row = rows ? rowIndex(Type::INT32, rows, place, limit, nullptr) : place;
    bool moves = false;
    for (unsigned column = 0; row != NO_INDEX && !moves && column < width; column++) {
      moves = gradient[place * width + column] != 0;
    }
    if (moves) rule(row * width + i % width, gradient[i]);
  }
}

__device__ inline float shrunk(const float weight, const float share) {
  return share == 0 ? weight : weight - share * weight;
}

KERNEL sgd(const unsigned count, const unsigned width, const unsigned limit, const int* const rows,
           const float rateFactor, const float decay, const float shrink, const float momentum,
           const float* const rate, const float* const gradient, float* const weights,
           float* const history) {
  const float r = rate[0] * rateFactor;
  const float share = rate[1] * shrink;
  const float scale = rate[2];
  descend(count, width, limit, rows, gradient, [=](const unsigned i, const float slope) {
    const float weight = shrunk(weights[i], share);
    const float step = momentum * history[i] + r * (scale * slope + decay * weight);
    history[i] = step;
    weights[i] = weight - step;
  });
}

KERNEL adam(const unsigned count, const unsigned width, const unsigned limit, const int* const rows,
            const float rateFactor, const float decay, const float shrink, const float beta1,
            const float beta2, const float epsilon, const float* const rate,
            const float* const gradient, float* const weights, float* const m, float* const v) {
  const float r = rate[0] * rateFactor;
  const float share = rate[1] * shrink;
  const float scale = rate[2];
  descend(count, width, limit, rows, gradient, [=](const unsigned i, const float slope) {
    const float weight = shrunk(weights[i], share);
    const float g = scale * slope + decay * weight;
    const float first = beta1 * m[i] + (1 - beta1) * g;
    const float second = beta2 * v[i] + (1 - beta2) * g * g;
    m[i] = first;
    v[i] = second;
    weights[i] = weight - r * (first / (sqrtf(second) + epsilon));
  });
}
