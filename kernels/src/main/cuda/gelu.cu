// GELU for dense results in bfloat16, in a third of the instructions that erfcf takes.
#include "grid.cuh"
#include "packs.cuh"

struct Normal {
  float cdf, density;

  // The tail is Abramowitz and Stegun's 26.2.17, which is within 7.5e-8.
  __device__ explicit Normal(float x) : density(0.3989422804f * __expf(-0.5f * x * x)) {
    const float t = __fdividef(1, 1 + 0.2316419f * fabsf(x));
    const float tail =
        density * t *
        (0.319381530f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
    cdf = x < 0 ? tail : 1 - tail;
  }
};

// Gives the function, or with dy its gradient.
KERNEL gelu(const unsigned packs, const Real* const x, const Real* const dy, Real* const y) {
  FOR_EACH(i, packs) {
    Pack<8> values = Pack<8>::at(x, 8 * i);
    if (dy) {
      const Pack<8> g = Pack<8>::at(dy, 8 * i);
      for (int j = 0; j < 8; j++) {
        const Normal normal(values.of[j]);
        values.of[j] = g.of[j] * (normal.cdf + values.of[j] * normal.density);
      }
    } else {
      for (float& value : values.of) value *= Normal(value).cdf;
    }
    values.store(y, 8 * i);
  }
}
