// What the stand-in's compute calls share.
#pragma once
#include <cudnn.h>

#include <vector>

#include "stand_in.h"

struct cudnnContext {
  CUcontext context;
  CUstream stream;
};

namespace stand_in {

// Ends a call with a status. Every entry point catches it, through `answer`.
struct Refusal {
  cudnnStatus_t status;
};

void require(bool holds, const char* what, cudnnStatus_t otherwise = CUDNN_STATUS_BAD_PARAM);

// Passes on a failure of the real library.
inline void real(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw Refusal{status};
}

// Runs the body of an entry point, having checked the handle against the thread's context.
cudnnStatus_t answer(cudnnHandle_t handle, const std::function<void()>& body);

using Values = std::vector<float>;

// A packed tensor or filter with four or five axes, as [N, C, D, H, W].
struct Shape {
  int rank, n, c, d, h, w;
  bool halves;                  // bfloat16 rather than float.
  bool rowMajor, channelsLast;  // Both, if there is one channel or one pixel.

  explicit Shape(cudnnTensorDescriptor_t descriptor);
  explicit Shape(cudnnFilterDescriptor_t descriptor);
  size_t inner() const { return size_t(d) * h * w; }
  size_t count() const { return inner() * n * c; }
  size_t at(size_t image, size_t channel, size_t pixel) const {
    return rowMajor ? (image * c + channel) * inner() + pixel : (image * inner() + pixel) * c + channel;
  }
  bool operator==(const Shape& other) const;

 private:
  void set(cudnnDataType_t type, const int* dims);
};

// Floats or bfloat16 values in device memory.
struct Span {
  CUdeviceptr address;
  size_t count, width;

  Span(const void* pointer, size_t values, bool halves = false);
  bool overlaps(const Span& other) const;
  Values load() const;
};

// Where a call stores alpha * result + beta * old. With a beta of 0 it does not read the old value.
struct Output : Span {
  float alpha, beta;

  Output(void* pointer, size_t values, const void* alpha, const void* beta, bool halves = false);
  void store(const Values& results) const;
};

// Queues a computation, unless a test has asked for the next one to be refused.
void compute(cudnnHandle_t handle, std::function<void()> work);

}  // namespace stand_in
