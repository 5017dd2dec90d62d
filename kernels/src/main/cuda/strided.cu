// The general operations, over tensors with any strides.
#include "draws.cuh"
#include "functions.cuh"
#include "grid.cuh"
#include "packs.cuh"
#include "shapes.cuh"
#include "types.cuh"

// y = f(a, b). Tensors that are alike and aligned along the fastest axis move four values at a time.
template <class F>
__device__ inline void elementwise(const Walk& walk, Real* y, const Real* a, const Real* b, F f) {
  const Offsets& step = walk.axes[0].strides;
  bool packed = step.of[0] == 1 && step.of[1] == 1 && step.of[2] == 1 &&
                ((size_t)y | (size_t)a | (size_t)b) % sizeof(Pack<4>) <= 1;
  for (unsigned axis = 1; axis < walk.rank; axis++) {
    const Offsets& next = walk.axes[axis].strides;
    packed &= (walk.axes[0].extent | next.of[0] | next.of[1] | next.of[2]) % 4 == 0;
  }
  const unsigned quads = packed ? walk.count / 4 : 0;
  FOR_EACH(i, quads) {
    const Offsets at = walk.rank == 1 ? Offsets{4 * i, 4 * i, 4 * i} : walk.at(4 * i);
    const Pack<4> p = Pack<4>::at(a, at.of[1]), q = Pack<4>::at(b, at.of[2]);
    Pack<4>{f(p.of[0], q.of[0]), f(p.of[1], q.of[1]), f(p.of[2], q.of[2]), f(p.of[3], q.of[3])}.store(y, at.of[0]);
  }
  FOR_EACH(i, walk.count - 4 * quads) {
    const Offsets at = walk.at(4 * quads + i);
    Pack<1>{f(valueAt(a, at.of[1]), valueAt(b, at.of[2]))}.store(y, at.of[0]);
  }
}

KERNEL fill(const Walk walk, const float value, Real* const y) {
  elementwise(walk, y, y, y, [=](float, float) { return value; });
}

KERNEL copy(const Walk walk, const Real* const x, Real* const y) {
  elementwise(walk, y, x, x, [](float value, float) { return value; });
}

KERNEL fillIntegers(const Walk walk, const Type type, const int value, void* const y) {
  FOR_EACH(i, walk.count) store(type, y, walk.at(i).of[0], value);
}

KERNEL cast(const Walk walk, const Type from, const Type to, const void* const x, void* const y) {
  FOR_EACH(i, walk.count) {
    const Offsets at = walk.at(i);
    store(to, y, at.of[0], convert(from, to, load(from, x, at.of[1])));
  }
}

KERNEL unary(const Walk walk, const Unary kind, const float a, const float b, const Real* const x,
             Real* const y) {
  elementwise(walk, y, x, x, [=](float value, float) { return apply(kind, a, b, value); });
}

KERNEL unaryGradient(const Walk walk, const Unary kind, const float a, const float b,
                     const Real* const saved, const Real* const dy, Real* const dx) {
  elementwise(walk, dx, saved, dy, [=](float s, float g) { return g * derivative(kind, a, b, s); });
}

KERNEL binary(const Walk walk, const Binary kind, const Real* const a, const Real* const b,
              Real* const y) {
  elementwise(walk, y, a, b, [=](float p, float q) { return apply(kind, p, q); });
}

KERNEL binaryIntegers(const Walk walk, const Binary kind, const int* const a, const int* const b,
                      int* const y) {
  FOR_EACH(i, walk.count) {
    const Offsets at = walk.at(i);
    y[at.of[0]] = apply(kind, a[at.of[1]], b[at.of[2]]);
  }
}

KERNEL compare(const Walk walk, const Comparison relation, const Type type, const void* const a,
               const void* const b, unsigned char* const y) {
  FOR_EACH(i, walk.count) {
    const Offsets at = walk.at(i);
    const int p = load(type, a, at.of[1]), q = load(type, b, at.of[2]);
    y[at.of[0]] = isReal(type) ? holds(relation, __uint_as_float(p), __uint_as_float(q)) : holds(relation, p, q);
  }
}

// Both walks start with y, and so visit its elements in the same order.
KERNEL where(const Walk values, const Walk conditions, const Type type,
             const unsigned char* const condition, const void* const a, const void* const b,
             void* const y) {
  FOR_EACH(i, values.count) {
    const Offsets at = values.at(i);
    const bool first = condition[conditions.at(i).of[1]];
    store(type, y, at.of[0], first ? load(type, a, at.of[1]) : load(type, b, at.of[2]));
  }
}

// The walk's second tensor stands for the row-major index.
KERNEL randomUniform(const Walk walk, const int salt, const float* const key, float* const y) {
  const Draws draws(key, salt);
  FOR_EACH(i, walk.count) {
    const Offsets at = walk.at(i);
    y[at.of[0]] = draws.uniform(at.of[1]);
  }
}
