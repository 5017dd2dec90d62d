// Sums and maxima along axes, over tensors with any strides.
#include "shapes.cuh"
#include "teams.cuh"
#include "types.cuh"

// results walks y and each result's first term. With several parts, y is [parts, results] instead.
KERNEL sumTerms(const Teams teams, const Walk results, const Walk terms, const Real* const x,
                float* const y) {
  for (Team team(teams); team.next();) {
    const Offsets at = results.at(team.result);
    double total = 0;
    if (terms.rank == 1) {
      FOR_EACH_TERM(i, team) total += valueAt(x, at.of[1] + i * terms.axes[0].strides.of[0]);
    } else {
      FOR_EACH_TERM(i, team) total += valueAt(x, at.of[1] + terms.at(i).of[0]);
    }
    total = team.sum(total);
    if (team.leads()) y[teams.parts == 1 ? at.of[0] : team.task] = total;
  }
}

// Sums a row-major matrix's columns, eight at a time, as for a bias. y is [parts, columns].
KERNEL sumColumns(const Teams teams, const Real* const x, float* const y) {
  for (Team team(teams); team.next();) {
    Pack<8> total = {};
    FOR_EACH_TERM(row, team) total = total + Pack<8>::at(x, (row * teams.results + team.result) * 8);
    total = team.sum(total);
    if (team.leads()) total.store(y + team.task * 8);
  }
}

// The second stage of a sum: adds up the rows of partials, [parts, results].
KERNEL sumParts(const Teams teams, const Walk results, const float* const partials,
                float* const y) {
  for (Team team(teams); team.next();) {
    double total = 0;
    FOR_EACH_TERM(part, team) total += partials[part * teams.results + team.result];
    total = team.sum(total);
    if (team.leads()) y[results.at(team.result).of[0]] = total;
  }
}

KERNEL sumIntegers(const Teams teams, const Walk results, const Walk terms, const unsigned* const x,
                   unsigned* const y) {
  for (Team team(teams); team.next();) {
    const Offsets at = results.at(team.result);
    unsigned total = 0;
    FOR_EACH_TERM(i, team) total += x[at.of[1] + terms.at(i).of[0]];
    total = team.sum(total);
    if (team.leads()) y[at.of[0]] = total;
  }
}

// Turns what load gives into an int that sorts as the element does, with NaN on top.
__device__ inline int sortKey(Type type, int value) {
  if (type != Type::FLOAT32) return value;
  const int magnitude = value & 0x7FFFFFFF;
  return magnitude > 0x7F800000 ? 0x7FFFFFFF : value < 0 ? -magnitude : magnitude;
}

// Gives each maximum, or its place among the terms. The key and the place make one number, whose
// maximum decides both.
KERNEL maxTerms(const Teams teams, const Walk results, const Walk terms, const Type type,
                const unsigned givesPlace, const unsigned last, const int* const x, int* const y) {
  const unsigned flip = last ? 0 : ~0u;
  for (Team team(teams); team.next();) {
    const Offsets at = results.at(team.result);
    unsigned long long top = 0;
    FOR_EACH_TERM(i, team) {
      const unsigned key = sortKey(type, x[at.of[1] + terms.at(i).of[0]]) ^ 0x80000000u;
      top = max(top, (unsigned long long)key << 32 | (i ^ flip));
    }
    top = team.reduce(top, [](unsigned long long a, unsigned long long b) { return max(a, b); });
    if (team.leads()) {
      const unsigned place = unsigned(top) ^ flip;
      y[at.of[0]] = givesPlace ? int(place) : x[at.of[1] + terms.at(place).of[0]];
    }
  }
}

// A thread takes a whole line. lines walks the first elements of y and x.
KERNEL cumulativeSum(const Walk lines, const unsigned length, const unsigned yStep,
                     const unsigned xStep, const unsigned reversed, const Type type,
                     const int* const x, int* const y) {
  FOR_EACH(line, lines.count) {
    const Offsets at = lines.at(line);
    double real = 0;
    unsigned whole = 0;
    for (unsigned n = 0; n < length; n++) {
      const unsigned i = reversed ? length - 1 - n : n;
      const int term = x[at.of[1] + i * xStep];
      real += __uint_as_float(term);
      whole += term;
      y[at.of[0] + i * yStep] = type == Type::FLOAT32 ? __float_as_uint(real) : whole;
    }
  }
}
