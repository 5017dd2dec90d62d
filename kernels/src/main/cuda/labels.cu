// Operations that pick a channel by each position's label.
#include "indices.cuh"
#include "shapes.cuh"
#include "teams.cuh"

KERNEL logLoss(const Channels channels, const Ignore ignore, const float* const p,
               const float* const labels, float* const losses, float* const fault) {
  constexpr float SMALLEST_NORMAL = 0x1p-126f;
  FOR_EACH(position, channels.positions) {
    const unsigned label = checkedIndex(labels[position], channels.count, ignore, fault);
    const float probability = label == NO_INDEX ? 1 : p[channels.at(position, label)];
    losses[position] = -logf(probability < SMALLEST_NORMAL ? SMALLEST_NORMAL : probability);
  }
}

KERNEL softmaxLossGradient(const Channels channels, const Ignore ignore, const float* const p,
                           const float* const labels, const float* const scale, float* const dx) {
  FOR_EACH(i, channels.elements()) {
    const unsigned label =
        checkedIndex(labels[channels.positionOf(i)], channels.count, ignore, nullptr);
    dx[i] = scale[0] * (label == NO_INDEX ? 0 : p[i] - (channels.channelOf(i) == label ? 1 : 0));
  }
}

KERNEL inTopK(const Teams teams, const Channels channels, const Ignore ignore, const int k,
              const float* const x, const float* const labels, float* const hits,
              float* const fault) {
  for (Team team(teams); team.next();) {
    const unsigned label = checkedIndex(labels[team.result], channels.count, ignore, fault);
    const float* const scores = x + channels.at(team.result, 0);
    int notBelow = 0;  // Counts the label's own channel too.
    if (label != NO_INDEX) {
      const float own = scores[label * channels.inner];
      FOR_EACH_TERM(c, team) notBelow += !(scores[c * channels.inner] < own);
    }
    notBelow = team.sum(notBelow);
    if (team.leads()) hits[team.result] = label != NO_INDEX && notBelow <= k ? 1 : 0;
  }
}

KERNEL oneHot(const Channels channels, const Ignore ignore, const float* const labels,
              float* const y, float* const fault) {
  FOR_EACH(i, channels.elements()) {
    const unsigned label =
        checkedIndex(labels[channels.positionOf(i)], channels.count, ignore, fault);
    y[i] = channels.channelOf(i) == label ? 1 : 0;
  }
}
