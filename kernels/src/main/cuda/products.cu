// The tiles that Tiling.java chooses among, named by their rows and columns.
#include "products.cuh"
#include "teams.cuh"

KERNEL product128x128(const Product product, const float* const a, const float* const b,
                      const float* const bias, const Real* const addend, const unsigned rectifies,
                      const Real* const gate, float* const y) {
  Tile<128, 128, 16, 2, 2>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

KERNEL product128x64(const Product product, const float* const a, const float* const b,
                     const float* const bias, const Real* const addend, const unsigned rectifies,
                     const Real* const gate, float* const y) {
  Tile<128, 64, 16, 2, 1>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

KERNEL product128x32(const Product product, const float* const a, const float* const b,
                     const float* const bias, const Real* const addend, const unsigned rectifies,
                     const Real* const gate, float* const y) {
  Tile<128, 32, 32, 2, 1>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

KERNEL product256x16(const Product product, const float* const a, const float* const b,
                     const float* const bias, const Real* const addend, const unsigned rectifies,
                     const Real* const gate, float* const y) {
  Tile<256, 16, 16, 2, 1>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

KERNEL product64x64(const Product product, const float* const a, const float* const b,
                    const float* const bias, const Real* const addend, const unsigned rectifies,
                    const Real* const gate, float* const y) {
  Tile<64, 64, 32, 2, 1>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

KERNEL product64x16(const Product product, const float* const a, const float* const b,
                    const float* const bias, const Real* const addend, const unsigned rectifies,
                    const Real* const gate, float* const y) {
  Tile<64, 16, 32, 1, 1>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

KERNEL product32x32(const Product product, const float* const a, const float* const b,
                    const float* const bias, const Real* const addend, const unsigned rectifies,
                    const Real* const gate, float* const y) {
  Tile<32, 32, 64, 1, 1>::run(product, a, b, bias, {addend, rectifies, gate}, y);
}

// The second stage of a product in parts: partials is [parts, rows, columns].
KERNEL productParts(const Teams teams, const Result result, const float* const partials,
                    const float* const bias, const Real* const addend, const unsigned rectifies,
                    const Real* const gate, float* const y) {
  for (Team team(teams); team.next();) {
    float total = 0;
    FOR_EACH_TERM(part, team) total += partials[part * teams.results + team.result];
    total = team.sum(total);
    if (team.leads()) {
      const unsigned column = team.result % result.columns;
      const unsigned offset =
          result.rows.at(team.result / result.columns).offset + column * result.columnStride;
      Finish{addend, rectifies, gate}(Pack<1>{total + (bias ? bias[column] : 0)}, offset).store(y + offset);
    }
  }
}
