// Direct convolution, for what the tiles do not take. Weights are [K, C / groups, D, H, W].
#include "shapes.cuh"
#include "teams.cuh"

struct Filter {
  Slide d, h, w;
  int groups;
};

KERNEL convolution(const Filter filter, const Image in, const Image taps, const Image out,
                   const float* const x, const float* const w, const float* const bias,
                   float* const y) {
  FOR_EACH(i, out.count) {
    const Point p = out.pointAt(i);
    const int firstInput = p.c / (out.size.c / filter.groups) * taps.size.c;
    float total = 0;
    for (int td = 0; td < taps.size.d; td++) {
      const int slice = filter.d.input(p.d, td, in.size.d);
      for (int th = 0; slice >= 0 && th < taps.size.h; th++) {
        const int row = filter.h.input(p.h, th, in.size.h);
        for (int tw = 0; row >= 0 && tw < taps.size.w; tw++) {
          const int column = filter.w.input(p.w, tw, in.size.w);
          if (column < 0) continue;
          const float* const values = x + in.at(p.n, firstInput, slice, row, column);
          const float* const weights = w + taps.at(p.c, 0, td, th, tw);
          for (int c = 0; c < taps.size.c; c++) {
            total += values[c * in.stride.c] * weights[c * taps.stride.c];
          }
        }
      }
    }
    y[i] = total + (bias ? bias[p.c] : 0);
  }
}

// Each input collects from the outputs that read it, so that no two threads add to one value.
KERNEL convolutionDataGradient(const Filter filter, const Image in, const Image taps,
                               const Image out, const float* const dy, const float* const w,
                               float* const dx) {
  const int groupOutputs = out.size.c / filter.groups;
  FOR_EACH(i, in.count) {
    const Point p = in.pointAt(i);
    const int firstOutput = p.c / taps.size.c * groupOutputs;
    float total = 0;
    for (int td = 0; td < taps.size.d; td++) {
      const int slice = filter.d.output(p.d, td, out.size.d);
      for (int th = 0; slice >= 0 && th < taps.size.h; th++) {
        const int row = filter.h.output(p.h, th, out.size.h);
        for (int tw = 0; row >= 0 && tw < taps.size.w; tw++) {
          const int column = filter.w.output(p.w, tw, out.size.w);
          if (column < 0) continue;
          const float* const values = dy + out.at(p.n, firstOutput, slice, row, column);
          const float* const weights = w + taps.at(firstOutput, p.c % taps.size.c, td, th, tw);
          for (int k = 0; k < groupOutputs; k++) {
            total += values[k * out.stride.c] * weights[k * taps.stride.n];
          }
        }
      }
    }
    dx[i] = total;
  }
}

// The results are the weights and the terms are the output's pixels. dw is [parts, weights].
KERNEL convolutionWeightGradient(const Teams teams, const Filter filter, const Image in,
                                 const Image taps, const Image out, const float* const x,
                                 const float* const dy, float* const dw) {
  for (Team team(teams); team.next();) {
    const Point tap = taps.pointAt(team.result);
    const int input = tap.n / (out.size.c / filter.groups) * taps.size.c + tap.c;
    double total = 0;
    FOR_EACH_TERM(pixel, team) {
      unsigned n = pixel;
      const int w = Image::take(n, out.size.w);
      const int h = Image::take(n, out.size.h);
      const int d = Image::take(n, out.size.d);
      const int slice = filter.d.input(d, tap.d, in.size.d);
      const int row = filter.h.input(h, tap.h, in.size.h);
      const int column = filter.w.input(w, tap.w, in.size.w);
      if (slice >= 0 && row >= 0 && column >= 0) {
        total += x[in.at(n, input, slice, row, column)] * dy[out.at(n, tap.n, d, h, w)];
      }
    }
    total = team.sum(total);
    if (team.leads()) dw[team.task] = total;
  }
}
