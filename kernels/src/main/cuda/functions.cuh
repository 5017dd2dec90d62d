// The scalar functions, as in portable/Functions.java. Comparisons are written so that NaN gives
// what it gives there: fmaxf and fminf would drop it.
#pragma once

// In the order of UnaryFunction.Kind.
enum class Unary {
  AFFINE,
  RELU,
  LEAKY_RELU,
  SIGMOID,
  TANH,
  POWER,
  CLIP,
  STEP,
  IS_NOT,
  ABS,
  EXP,
  LOG,
  ELU,
  SOFTPLUS,
  COS,
  SIN,
  SQRT,
  ERF,
  GELU,
  GELU_TANH,
  FLOOR,
  ROUND,
  SIGN,
  SWISH,
};

// In the order of BinaryFunction.
enum class Binary {
  ADD,
  SUBTRACT,
  MULTIPLY,
  DIVIDE,
  MAX,
  GREATER,
  SIGMOID_LOSS,
  MIN,
  REMAINDER,
  POWER,
};

// In the order of Comparison.
enum class Comparison {
  EQUAL,
  LESS,
  LESS_OR_EQUAL,
};

constexpr float LOGIT_SCALE = 1.5957691216f;  // 2 sqrt(2 / pi)
constexpr float CUBIC = 0.044715f;

__device__ inline float normalCdf(float x) { return 0.5f * erfcf(-0.7071067812f * x); }

__device__ inline float tanhCdf(float x) {
  return 1 / (1 + expf(-LOGIT_SCALE * (x + CUBIC * x * x * x)));
}

__device__ inline float apply(Unary kind, float a, float b, float x) {
  switch (kind) {
    case Unary::AFFINE: return a * x + b;
    case Unary::RELU: return x <= 0 ? 0 : x;
    case Unary::LEAKY_RELU: return x > 0 ? x : a * x;
    case Unary::SIGMOID: return 1 / (1 + expf(-x));
    case Unary::TANH: return tanhf(x);
    case Unary::POWER: return powf(x, a);
    case Unary::CLIP: return x != x ? x : fmaxf(a, fminf(x, b));
    case Unary::STEP: return x > a ? b : x <= a ? 0 : nanf("");
    case Unary::IS_NOT: return truncf(x) == a ? 0 : 1;
    case Unary::ABS: return fabsf(x);
    case Unary::EXP: return expf(x);
    case Unary::LOG: return logf(x);
    case Unary::ELU: return x > 0 ? x : a * expm1f(x);
    case Unary::SOFTPLUS: return (x <= 0 ? 0 : x) + log1pf(expf(-fabsf(x)));
    case Unary::COS: return cosf(x);
    case Unary::SIN: return sinf(x);
    case Unary::SQRT: return sqrtf(x);
    case Unary::ERF: return erff(x);
    case Unary::GELU: return x * normalCdf(x);
    case Unary::GELU_TANH: return x * tanhCdf(x);
    case Unary::FLOOR: return floorf(x);
    case Unary::ROUND: return rintf(x);
    case Unary::SIGN: return x > 0 ? 1 : x < 0 ? -1 : x;
    case Unary::SWISH: return x / (1 + expf(-a * x));
  }
  return nanf("");
}

// s is the function's output if it derives from that, and otherwise its input.
__device__ inline float derivative(Unary kind, float a, float b, float s) {
  switch (kind) {
    case Unary::AFFINE: return a;
    case Unary::RELU: return s > 0 ? 1 : 0;
    case Unary::LEAKY_RELU: return s > 0 ? 1 : a;
    case Unary::SIGMOID: return s * (1 - s);
    case Unary::TANH: return 1 - s * s;
    case Unary::POWER: return a == 0 ? 0 : a * powf(s, a - 1);
    case Unary::CLIP: return s >= a && s <= b ? 1 : 0;
    case Unary::STEP: return 0;
    case Unary::IS_NOT: return 0;
    case Unary::ABS: return s > 0 ? 1 : s < 0 ? -1 : 0;
    case Unary::EXP: return s;
    case Unary::LOG: return 1 / s;
    case Unary::ELU: return s > 0 ? 1 : a * expf(s);
    case Unary::SOFTPLUS: return 1 / (1 + expf(-s));
    case Unary::COS: return -sinf(s);
    case Unary::SIN: return cosf(s);
    case Unary::SQRT: return 0.5f / s;
    case Unary::ERF: return 1.1283791671f * expf(-s * s);
    case Unary::GELU: return normalCdf(s) + s * 0.3989422804f * expf(-0.5f * s * s);
    case Unary::GELU_TANH: {
      const float p = tanhCdf(s);
      return p + s * p * (1 - p) * LOGIT_SCALE * (1 + 3 * CUBIC * s * s);
    }
    case Unary::FLOOR: return 0;
    case Unary::ROUND: return 0;
    case Unary::SIGN: return 0;
    case Unary::SWISH: {
      const float p = 1 / (1 + expf(-a * s));
      return p + s * p * (1 - p) * a;
    }
  }
  return nanf("");
}

__device__ inline float apply(Binary kind, float a, float b) {
  switch (kind) {
    case Binary::ADD: return a + b;
    case Binary::SUBTRACT: return a - b;
    case Binary::MULTIPLY: return a * b;
    case Binary::DIVIDE: return a / b;
    case Binary::MAX: return a > b || a != a ? a : b;
    case Binary::GREATER: return a > b ? 1 : a <= b ? 0 : nanf("");
    case Binary::SIGMOID_LOSS: return a * ((a > 0 ? 1 : 0) - b) + log1pf(expf(-fabsf(a)));
    case Binary::MIN: return a < b || a != a ? a : b;
    case Binary::REMAINDER: return fmodf(a, b);
    case Binary::POWER: return a != a || b != b ? a + b : powf(a, b);
  }
  return nanf("");
}

// Only unsigned arithmetic is sure to wrap around, and the lowest int over -1 overflows.
__device__ inline int apply(Binary kind, int a, int b) {
  switch (kind) {
    case Binary::ADD: return unsigned(a) + unsigned(b);
    case Binary::SUBTRACT: return unsigned(a) - unsigned(b);
    case Binary::MULTIPLY: return unsigned(a) * unsigned(b);
    case Binary::DIVIDE: return b == 0 ? 0 : b == -1 ? int(0u - unsigned(a)) : a / b;
    case Binary::MAX: return max(a, b);
    case Binary::MIN: return min(a, b);
    case Binary::REMAINDER: return b == 0 || b == -1 ? 0 : a % b;
    default: return 0;
  }
}

template <class T>
__device__ inline bool holds(Comparison relation, T a, T b) {
  return relation == Comparison::EQUAL ? a == b : relation == Comparison::LESS ? a < b : a <= b;
}
