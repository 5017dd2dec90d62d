// ReLU, sigmoid and tanh.
#include <cmath>

#include "cudnn_call.h"

using namespace stand_in;

namespace {

struct Activation {
  cudnnActivationMode_t mode;
  cudnnNanPropagation_t nan;

  explicit Activation(cudnnActivationDescriptor_t descriptor) {
    double coefficient;
    real(cudnnGetActivationDescriptor(descriptor, &mode, &nan, &coefficient));
    require(mode == CUDNN_ACTIVATION_RELU || mode == CUDNN_ACTIVATION_SIGMOID ||
                mode == CUDNN_ACTIVATION_TANH,
            "a known function", CUDNN_STATUS_NOT_SUPPORTED);
  }

  float value(float x) const {
    if (mode == CUDNN_ACTIVATION_SIGMOID) return 1 / (1 + std::exp(-x));
    if (mode == CUDNN_ACTIVATION_TANH) return std::tanh(x);
    return x > 0 || (std::isnan(x) && nan == CUDNN_PROPAGATE_NAN) ? x : 0;
  }

  float slope(float x, float y) const {
    if (mode == CUDNN_ACTIVATION_SIGMOID) return y * (1 - y);
    if (mode == CUDNN_ACTIVATION_TANH) return 1 - y * y;
    return x > 0 ? 1 : 0;
  }
};

void requireSameOrApart(const Span& output, const Span& input) {
  require(output.address == input.address || !output.overlaps(input), "no partial overlap");
}

}  // namespace

cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t descriptor,
                                     const void* alpha, cudnnTensorDescriptor_t xDesc,
                                     const void* x, const void* beta, cudnnTensorDescriptor_t yDesc,
                                     void* y) {
  return answer(handle, [&] {
    const Activation f(descriptor);
    const Shape shape(xDesc);
    require(shape == Shape(yDesc), "tensors of one shape");
    const Span input(x, shape.count());
    const Output output(y, shape.count(), alpha, beta);
    requireSameOrApart(output, input);
    compute(handle, [=] {
      Values values = input.load();
      for (float& value : values) value = f.value(value);
      output.store(values);
    });
  });
}

cudnnStatus_t cudnnActivationBackward(cudnnHandle_t handle, cudnnActivationDescriptor_t descriptor,
                                      const void* alpha, cudnnTensorDescriptor_t yDesc,
                                      const void* y, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                      cudnnTensorDescriptor_t xDesc, const void* x,
                                      const void* beta, cudnnTensorDescriptor_t dxDesc, void* dx) {
  return answer(handle, [&] {
    const Activation f(descriptor);
    const Shape shape(xDesc);
    require(shape == Shape(yDesc) && shape == Shape(dyDesc) && shape == Shape(dxDesc),
            "tensors of one shape");
    const Span input(x, shape.count()), result(y, shape.count()), gradient(dy, shape.count());
    const Output output(dx, shape.count(), alpha, beta);
    requireSameOrApart(output, gradient);
    require(!output.overlaps(input) && !output.overlaps(result), "dx apart from x and y");
    compute(handle, [=] {
      const Values xs = input.load(), ys = result.load();
      Values values = gradient.load();
      for (size_t i = 0; i < values.size(); i++) values[i] *= f.slope(xs[i], ys[i]);
      output.store(values);
    });
  });
}
