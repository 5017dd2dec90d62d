// Batch normalisation. Each direction makes two sums for each part of each channel, adds up the
// parts, and then goes over the elements.
#include "shapes.cuh"
#include "teams.cuh"

struct SumPair {
  double first, second;

  __device__ SumPair operator+(const SumPair& other) const {
    return {first + other.first, second + other.second};
  }
};

__device__ inline SumPair addParts(const Team& team, unsigned channels, const SumPair* partials) {
  SumPair total = {};
  FOR_EACH_TERM(part, team) total = total + partials[part * channels + team.result];
  return team.sum(total);
}

// Sums x and x^2, measured from the channel's first value so that a large mean cannot cancel.
KERNEL batchNormSums(const Teams teams, const Channels channels, const float* const x,
                     SumPair* const partials) {
  for (Team team(teams); team.next();) {
    const double origin = x[channels.at(0, team.result)];
    SumPair total = {};
    FOR_EACH_TERM(position, team) {
      const double value = x[channels.at(position, team.result)] - origin;
      total = total + SumPair{value, value * value};
    }
    total = team.sum(total);
    if (team.leads()) partials[team.task] = total;
  }
}

KERNEL batchNormStatistics(const Teams teams, const Channels channels, const float* const x,
                           const SumPair* const partials, float* const mean,
                           float* const variance) {
  for (Team team(teams); team.next();) {
    const SumPair total = addParts(team, channels.count, partials);
    if (team.leads()) {
      const double shift = total.first / channels.positions;
      const double spread = total.second / channels.positions - shift * shift;
      mean[team.result] = x[channels.at(0, team.result)] + shift;
      variance[team.result] = spread < 0 ? 0 : spread;
    }
  }
}

KERNEL batchNorm(const Channels channels, const float epsilon, const float* const x,
                 const float* const mean, const float* const variance, float* const y) {
  FOR_EACH(i, channels.elements()) {
    const unsigned c = channels.channelOf(i);
    y[i] = (x[i] - mean[c]) / sqrtf(variance[c] + epsilon);
  }
}

// Sums dy and dy (x - mean).
KERNEL batchNormGradientSums(const Teams teams, const Channels channels, const float* const x,
                             const float* const mean, const float* const dy,
                             SumPair* const partials) {
  for (Team team(teams); team.next();) {
    const float centre = mean[team.result];
    SumPair total = {};
    FOR_EACH_TERM(position, team) {
      const unsigned at = channels.at(position, team.result);
      total = total + SumPair{dy[at], dy[at] * (x[at] - centre)};
    }
    total = team.sum(total);
    if (team.leads()) partials[team.task] = total;
  }
}

KERNEL batchNormGradientMeans(const Teams teams, const Channels channels,
                              const SumPair* const partials, float* const shift,
                              float* const slope) {
  for (Team team(teams); team.next();) {
    const SumPair total = addParts(team, channels.count, partials);
    if (team.leads()) {
      shift[team.result] = total.first / channels.positions;
      slope[team.result] = total.second / channels.positions;
    }
  }
}

// With v = variance + epsilon, dx = (dy - mean(dy) - (x - mean) mean(dy (x - mean)) / v) / sqrt(v).
KERNEL batchNormGradient(const Channels channels, const float epsilon, const float* const x,
                         const float* const mean, const float* const variance,
                         const float* const dy, const float* const shift, const float* const slope,
                         float* const dx) {
  FOR_EACH(i, channels.elements()) {
    const unsigned c = channels.channelOf(i);
    const float v = variance[c] + epsilon;
    dx[i] = (dy[i] - shift[c] - (x[i] - mean[c]) * slope[c] / v) / sqrtf(v);
  }
}

// cuDNN wants a scale and a bias, and multiplies the old statistics by 0, which would keep a NaN.
KERNEL beforeCudnnBatchNorm(const unsigned channels, float* const scale, float* const bias,
                            float* const mean, float* const variance) {
  FOR_EACH(c, channels) {
    scale[c] = 1;
    bias[c] = mean[c] = variance[c] = 0;
  }
}

KERNEL beforeCudnnBatchNormGradient(const unsigned channels, const float epsilon,
                                    const float* const variance, float* const scale,
                                    float* const inverseDeviation) {
  FOR_EACH(c, channels) {
    scale[c] = 1;
    inverseDeviation[c] = 1 / sqrtf(variance[c] + epsilon);
  }
}

KERNEL runningStatistics(const unsigned channels, const float fraction, const float* const sums,
                         const float* const squares, const float* const counts, float* const mean,
                         float* const variance, float* const weight) {
  FOR_EACH(c, channels) {
    if (counts[0] == 0) return;
    mean[c] = fraction * mean[c] + sums[c] / counts[0];
    variance[c] = fraction * variance[c] + squares[c] / (counts[1] < 1 ? 1 : counts[1]);
    if (c == 0) weight[0] = fraction * weight[0] + 1;
  }
}
