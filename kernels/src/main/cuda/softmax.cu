// Softmax across channels. The results are the positions and the terms are the channels.
#include "shapes.cuh"
#include "teams.cuh"

// fmaxf drops a NaN, but it comes back through the sum.
KERNEL softmax(const Teams teams, const Channels channels, const float* const x, float* const y) {
  for (Team team(teams); team.next();) {
    const unsigned first = channels.at(team.result, 0);
    float top = -3.402823466e38f;
    FOR_EACH_TERM(c, team) top = fmaxf(top, x[first + c * channels.inner]);
    top = team.reduce(top, [](float a, float b) { return fmaxf(a, b); });
    float total = 0;
    FOR_EACH_TERM(c, team) total += expf(x[first + c * channels.inner] - top);
    total = team.sum(total);
    FOR_EACH_TERM(c, team) {
      const unsigned at = first + c * channels.inner;
      y[at] = expf(x[at] - top) / total;
    }
  }
}

// dx = y (dy - sum of dy y).
KERNEL softmaxGradient(const Teams teams, const Channels channels, const float* const y,
                       const float* const dy, float* const dx) {
  for (Team team(teams); team.next();) {
    const unsigned first = channels.at(team.result, 0);
    float dot = 0;
    FOR_EACH_TERM(c, team) dot += y[first + c * channels.inner] * dy[first + c * channels.inner];
    dot = team.sum(dot);
    FOR_EACH_TERM(c, team) {
      const unsigned at = first + c * channels.inner;
      dx[at] = y[at] * (dy[at] - dot);
    }
  }
}
