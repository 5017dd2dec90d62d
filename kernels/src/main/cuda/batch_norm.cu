// Batch normalisation. Each direction makes two sums for each part of each channel, adds up the
// parts, and then goes over the elements. With `packed`, a thread takes four neighbouring channels.
#include "packs.cuh"
#include "shapes.cuh"
#include "teams.cuh"

template <class T>
struct SumPair {
  T first, second;

  __device__ SumPair operator+(const SumPair& other) const {
    return {first + other.first, second + other.second};
  }
};

// Sums g and g (x - centre), where g is dy or, without that, x - centre. The centre is the mean or,
// without that, the channel's first value. partials is [parts, 2, channels].
template <int N>
__device__ inline void sumChannels(const Teams& teams, const Channels& channels, const Real* x,
                                   const float* mean, const Real* dy, float* partials) {
  for (Team team(teams); team.next();) {
    const unsigned c = team.result * N;
    const Pack<N> centre = mean ? Pack<N>::at(mean + c) : Pack<N>::at(x, c * channels.inner);
    SumPair<Pack<N>> total = {};
    FOR_EACH_TERM(position, team) {
      const unsigned at = N > 1 ? position * channels.count + c : channels.at(position, c);
      const Pack<N> values = Pack<N>::at(x, at), given = dy ? Pack<N>::at(dy, at) : values;
      for (int i = 0; i < N; i++) {
        const float distance = values.of[i] - centre.of[i], g = dy ? given.of[i] : distance;
        total.first.of[i] += g;
        total.second.of[i] += g * distance;
      }
    }
    total = team.sum(total);
    if (team.leads()) {
      float* const part = partials + team.task / teams.results * 2 * channels.count + c;
      total.first.store(part);
      total.second.store(part + channels.count);
    }
  }
}

__device__ inline SumPair<double> addParts(const Team& team, unsigned channels, const float* partials) {
  SumPair<double> total = {};
  FOR_EACH_TERM(part, team) {
    const float* const sums = partials + part * 2 * channels + team.result;
    total = total + SumPair<double>{sums[0], sums[channels]};
  }
  return team.sum(total);
}

// Measures from each channel's first value, so that a large mean cannot cancel.
KERNEL batchNormSums(const Teams teams, const Channels channels, const unsigned packed,
                     const Real* const x, float* const partials) {
  packed ? sumChannels<4>(teams, channels, x, nullptr, nullptr, partials)
         : sumChannels<1>(teams, channels, x, nullptr, nullptr, partials);
}

// factors is [3, channels]: y = (x - first) second + third.
KERNEL batchNormStatistics(const Teams teams, const Channels channels, const float epsilon,
                           const Real* const x, const float* const partials,
                           const float* const scale, const float* const shift, float* const mean,
                           float* const variance, float* const factors) {
  for (Team team(teams); team.next();) {
    const unsigned c = team.result;
    const float origin = valueAt(x, c * channels.inner), gain = scale[c], offset = shift[c];
    const SumPair<double> total = addParts(team, channels.count, partials);
    if (team.leads()) {
      const double distance = total.first / channels.positions;
      const double spread = total.second / channels.positions - distance * distance;
      const float squares = spread < 0 ? 0 : spread;
      factors[c] = mean[c] = origin + distance;
      variance[c] = squares;
      factors[channels.count + c] = gain / sqrtf(squares + epsilon);
      factors[2 * channels.count + c] = offset;
    }
  }
}

// y = (x - first) second + third + dy fourth, by the rows of factors; dy may be null.
template <int N>
__device__ inline void combine(const Channels& channels, const float* __restrict__ factors,
                               const Real* __restrict__ x, const Real* __restrict__ dy,
                               const Finish& finish, Real* __restrict__ y) {
  FOR_EACH(i, channels.elements() / N) {
    const float* const own = factors + (N > 1 ? i * N % channels.count : channels.channelOf(i));
    const auto row = [&](int r) { return Pack<N>::at(own + r * channels.count); };
    const Pack<N> centre = row(0), slope = row(1), values = Pack<N>::at(x, i * N);
    Pack<N> result = row(2);
    for (int j = 0; j < N; j++) result.of[j] += (values.of[j] - centre.of[j]) * slope.of[j];
    if (dy) {
      const Pack<N> g = Pack<N>::at(dy, i * N), gain = row(3);
      for (int j = 0; j < N; j++) result.of[j] += g.of[j] * gain.of[j];
    }
    finish(result, i * N).store(y, i * N);
  }
}

KERNEL batchNorm(const Channels channels, const unsigned packed, const float* const factors,
                 const Real* const x, const Real* const addend, const unsigned rectifies,
                 const Real* const gate, Real* const y) {
  const Finish finish = {addend, rectifies, gate};
  packed ? combine<4>(channels, factors, x, nullptr, finish, y)
         : combine<1>(channels, factors, x, nullptr, finish, y);
}

KERNEL batchNormGradientSums(const Teams teams, const Channels channels, const unsigned packed,
                             const Real* const x, const float* const mean, const Real* const dy,
                             float* const partials) {
  packed ? sumChannels<4>(teams, channels, x, mean, dy, partials)
         : sumChannels<1>(teams, channels, x, mean, dy, partials);
}

// With v = variance + epsilon,
// dx = (dy - mean(dy) - (x - mean) mean(dy (x - mean)) / v) scale / sqrt(v).
KERNEL batchNormGradientFactors(const Teams teams, const Channels channels, const float epsilon,
                                const float* const partials, const float* const scale,
                                const float* const mean, const float* const variance,
                                float* const dscale, float* const dshift, float* const factors) {
  for (Team team(teams); team.next();) {
    const unsigned c = team.result;
    const float centre = mean[c], v = variance[c] + epsilon, gain = scale[c] / sqrtf(v);
    const SumPair<double> total = addParts(team, channels.count, partials);
    if (team.leads()) {
      const float sum = total.first, moment = total.second;
      dshift[c] = sum;
      dscale[c] = moment / sqrtf(v);
      factors[c] = centre;
      factors[channels.count + c] = -gain * (moment / channels.positions) / v;
      factors[2 * channels.count + c] = -gain * (sum / channels.positions);
      factors[3 * channels.count + c] = gain;
    }
  }
}

KERNEL batchNormGradient(const Channels channels, const unsigned packed, const float* const factors,
                         const Real* const x, const Real* const dy, Real* const dx) {
  packed ? combine<4>(channels, factors, x, dy, {}, dx) : combine<1>(channels, factors, x, dy, {}, dx);
}

// cuDNN wants 1 / sqrt(variance + epsilon).
KERNEL inverseDeviations(const unsigned channels, const float epsilon, const float* const variance,
                         float* const inverses) {
  FOR_EACH(c, channels) inverses[c] = 1 / sqrtf(variance[c] + epsilon);
}

KERNEL runningStatistics(const unsigned channels, const float fraction, const float* const sums,
                         const float* const squares, const float* const count, float* const mean,
                         float* const variance, float* const weight) {
  FOR_EACH(c, channels) {
    const float n = count[0];
    if (n < 2) return;
    mean[c] = fraction * mean[c] + sums[c] / n;
    variance[c] = fraction * variance[c] + squares[c] / (n - 1);
    if (c == 0) weight[0] = fraction * weight[0] + 1;
  }
}
