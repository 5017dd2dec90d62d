// Layer normalisation, as in portable/LayerNormLoops.java. With `packed`, a term is four
// neighbouring columns.
#include "packs.cuh"
#include "teams.cuh"

// A team takes a row. It measures from the row's first value, so that a large mean cannot cancel.
template <int N>
__device__ inline void normaliseRows(const Teams& teams, float epsilon, const Real* __restrict__ x,
                                     const float* __restrict__ scale, const float* __restrict__ shift,
                                     Real* __restrict__ y, float* means, float* variances) {
  const unsigned width = N * teams.terms;
  for (Team team(teams); team.next();) {
    const unsigned at = team.result * width;
    const float origin = valueAt(x, at);
    float sum = 0, squares = 0;
    FOR_EACH_TERM(i, team) {
      for (const float value : Pack<N>::at(x, at + N * i).of) sum += value - origin;
    }
    const float mean = team.sum(sum) / width;
    FOR_EACH_TERM(i, team) {
      for (const float value : Pack<N>::at(x, at + N * i).of) {
        squares += (value - origin - mean) * (value - origin - mean);
      }
    }
    const float variance = team.sum(squares) / width, factor = 1 / sqrtf(variance + epsilon);
    FOR_EACH_TERM(i, team) {
      const Pack<N> values = Pack<N>::at(x, at + N * i), gain = Pack<N>::at(scale + N * i);
      Pack<N> result = Pack<N>::at(shift + N * i);
      for (int j = 0; j < N; j++) result.of[j] += (values.of[j] - origin - mean) * factor * gain.of[j];
      result.store(y, at + N * i);
    }
    if (team.leads()) {
      means[team.result] = origin + mean;
      variances[team.result] = variance;
    }
  }
}

KERNEL layerNorm(const Teams teams, const unsigned packed, const float epsilon, const Real* const x,
                 const float* const scale, const float* const shift, Real* const y,
                 float* const means, float* const variances) {
  packed ? normaliseRows<4>(teams, epsilon, x, scale, shift, y, means, variances)
         : normaliseRows<1>(teams, epsilon, x, scale, shift, y, means, variances);
}

template <int N>
__device__ inline void rowGradients(const Teams& teams, float epsilon, const Real* __restrict__ x,
                                    const float* __restrict__ scale, const float* means,
                                    const float* variances, const Real* __restrict__ dy,
                                    Real* __restrict__ dx) {
  const unsigned width = N * teams.terms;
  for (Team team(teams); team.next();) {
    const unsigned at = team.result * width;
    const float mean = means[team.result], factor = 1 / sqrtf(variances[team.result] + epsilon);
    // Gives a term's normalised values n, and their gradient g.
    const auto read = [&](unsigned i, Pack<N>& n, Pack<N>& g) {
      const Pack<N> gain = Pack<N>::at(scale + N * i);
      n = Pack<N>::at(x, at + N * i);
      g = Pack<N>::at(dy, at + N * i);
      for (int j = 0; j < N; j++) {
        n.of[j] = (n.of[j] - mean) * factor;
        g.of[j] *= gain.of[j];
      }
    };
    Pack<N> n, g;
    Pack<2> sums = {};
    FOR_EACH_TERM(i, team) {
      read(i, n, g);
      for (int j = 0; j < N; j++) sums = sums + Pack<2>{g.of[j], g.of[j] * n.of[j]};
    }
    sums = team.sum(sums);
    const float level = sums.of[0] / width, slope = sums.of[1] / width;
    FOR_EACH_TERM(i, team) {
      read(i, n, g);
      for (int j = 0; j < N; j++) g.of[j] = (g.of[j] - level - n.of[j] * slope) * factor;
      g.store(dx, at + N * i);
    }
  }
}

KERNEL layerNormGradient(const Teams teams, const unsigned packed, const float epsilon,
                         const Real* const x, const float* const scale, const float* const means,
                         const float* const variances, const Real* const dy, Real* const dx) {
  packed ? rowGradients<4>(teams, epsilon, x, scale, means, variances, dy, dx)
         : rowGradients<1>(teams, epsilon, x, scale, means, variances, dy, dx);
}

// A team takes a part of a column. dscale is [parts, columns].
template <int N>
__device__ inline void scaleGradient(const Teams& teams, float epsilon, const Real* x, const float* means,
                                     const float* variances, const Real* dy, float* dscale) {
  for (Team team(teams); team.next();) {
    Pack<N> dot = {};
    FOR_EACH_TERM(row, team) {
      const unsigned at = (row * teams.results + team.result) * N;
      const Pack<N> g = Pack<N>::at(dy, at), values = Pack<N>::at(x, at);
      const float mean = means[row], factor = rsqrtf(variances[row] + epsilon);
      for (int j = 0; j < N; j++) dot.of[j] += g.of[j] * (values.of[j] - mean) * factor;
    }
    dot = team.sum(dot);
    if (team.leads()) dot.store(dscale + team.task * N);
  }
}

KERNEL layerNormScaleGradient(const Teams teams, const unsigned packed, const float epsilon,
                              const Real* const x, const float* const means,
                              const float* const variances, const Real* const dy, float* const dscale) {
  packed ? scaleGradient<4>(teams, epsilon, x, means, variances, dy, dscale)
         : scaleGradient<1>(teams, epsilon, x, means, variances, dy, dscale);
}
