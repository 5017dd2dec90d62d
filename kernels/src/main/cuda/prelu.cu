// The rectifier with learned slopes. slopeStride is 0 when the channels share one.
#include "shapes.cuh"
#include "teams.cuh"

KERNEL prelu(const Channels channels, const unsigned slopeStride, const float* const x,
             const float* const slopes, float* const y) {
  FOR_EACH(i, channels.elements()) {
    const float value = x[i];
    y[i] = value > 0 ? value : slopes[channels.channelOf(i) * slopeStride] * value;
  }
}

KERNEL preluGradient(const Teams teams, const Channels channels, const unsigned slopeStride,
                     const float* const x, const float* const slopes, const float* const dy,
                     float* const dx, float* const partials) {
  for (Team team(teams); team.next();) {
    const float slope = slopes[team.result * slopeStride];
    double total = 0;
    FOR_EACH_TERM(position, team) {
      const unsigned at = channels.at(position, team.result);
      const float value = x[at], g = dy[at];
      total += (value > 0 ? 0 : value) * g;
      dx[at] = g * (value > 0 ? 1 : slope);
    }
    total = team.sum(total);
    if (team.leads()) partials[team.task] = total;
  }
}
