// The shapes that kernels take by value. Structs.java writes the same fields in the same order.
#pragma once

// Axes of extent 1 are dropped, so under 2^31 elements leave no more than this.
constexpr int MAX_AXES = 30;

// Where an element lies in each of up to three tensors.
struct Offsets {
  unsigned of[3];
};

// One pass over tensors of the same shape. The first axis varies fastest.
struct Walk {
  unsigned count, rank;
  struct Axis {
    unsigned extent;
    Offsets strides;
  } axes[MAX_AXES];

  __device__ Offsets at(unsigned index) const {
    Offsets offsets = {};
#pragma unroll 1
    for (unsigned axis = 0; axis < rank; axis++) {
      const unsigned rest = axis + 1 < rank ? index / axes[axis].extent : 0;
      const unsigned steps = index - rest * axes[axis].extent;
      for (int t = 0; t < 3; t++) offsets.of[t] += steps * axes[axis].strides.of[t];
      index = rest;
    }
    return offsets;
  }
};

// A row-major tensor of shape [outer, count, inner].
struct Channels {
  unsigned positions, count, inner;

  __device__ unsigned elements() const { return positions * count; }
  __device__ unsigned channelOf(unsigned i) const { return i / inner % count; }
  __device__ unsigned positionOf(unsigned i) const { return i / inner / count * inner + i % inner; }
  __device__ unsigned at(unsigned position, unsigned channel) const {
    return (position / inner * count + channel) * inner + position % inner;
  }
};

struct Point {
  int n, c, d, h, w;
};

// A dense tensor of shape [N, C, D, H, W] in either layout.
struct Image {
  unsigned count, channelsLast;
  Point size, stride;

  // The element that lies at this offset, so that neighbouring threads write neighbouring floats.
  __device__ Point pointAt(unsigned offset) const {
    Point p = {};
    if (channelsLast) p.c = take(offset, size.c);
    p.w = take(offset, size.w);
    p.h = take(offset, size.h);
    p.d = take(offset, size.d);
    if (!channelsLast) p.c = take(offset, size.c);
    p.n = offset;
    return p;
  }

  __device__ int at(int n, int c, int d, int h, int w) const {
    return n * stride.n + c * stride.c + d * stride.d + h * stride.h + w * stride.w;
  }

  // Removes the lowest digit of a number in the given base, and returns it.
  __device__ static int take(unsigned& number, unsigned base) {
    const unsigned digit = number % base;
    number /= base;
    return digit;
  }
};

struct Slide {
  int kernel, stride, pad, dilation;

  // The input that a tap of an output reads, or -1 if that is padding.
  __device__ int input(int output, int tap, int inputs) const {
    const int index = output * stride - pad + tap * dilation;
    return index >= 0 && index < inputs ? index : -1;
  }

  // The output whose given tap reads an input, or -1 if there is none.
  __device__ int output(int input, int tap, int outputs) const {
    const int start = input + pad - tap * dilation;
    return start >= 0 && start % stride == 0 && start / stride < outputs ? start / stride : -1;
  }
};
