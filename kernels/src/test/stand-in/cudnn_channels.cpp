// Softmax, LRN and batch normalisation.
#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "cudnn_call.h"

using namespace stand_in;

namespace {

using Offsets = std::vector<size_t>;

Shape commonShape(std::initializer_list<cudnnTensorDescriptor_t> descriptors) {
  const Shape shape(*descriptors.begin());
  for (const auto other : descriptors) require(shape == Shape(other), "tensors of one shape");
  return shape;
}

// The documentation allows none of these calls to work in place.
Span input(const void* pointer, const Output& output) {
  const Span span(pointer, output.count);
  require(!span.overlaps(output), "an output apart from its inputs");
  return span;
}

// Calls visit with the offsets of the channels of each position.
template <class Visit>
void forEachPosition(const Shape& shape, Visit visit) {
  Offsets line(shape.c);
  for (int n = 0; n < shape.n; n++) {
    for (size_t pixel = 0; pixel < shape.inner(); pixel++) {
      for (int c = 0; c < shape.c; c++) line[c] = shape.at(n, c, pixel);
      visit(line);
    }
  }
}

Offsets offsetsOfChannel(const Shape& shape, int c) {
  Offsets line;
  for (int n = 0; n < shape.n; n++) {
    for (size_t pixel = 0; pixel < shape.inner(); pixel++) line.push_back(shape.at(n, c, pixel));
  }
  return line;
}

template <class Term>
double sum(const Offsets& line, Term term) {
  double total = 0;
  for (const size_t at : line) total += term(at);
  return total;
}

void requireChannelSoftmax(cudnnSoftmaxAlgorithm_t algorithm, cudnnSoftmaxMode_t mode) {
  require(algorithm == CUDNN_SOFTMAX_ACCURATE && mode == CUDNN_SOFTMAX_MODE_CHANNEL,
          "an accurate softmax across channels", CUDNN_STATUS_NOT_SUPPORTED);
}

struct Lrn {
  unsigned size;
  double alpha, beta, k;

  Lrn(cudnnLRNDescriptor_t descriptor, cudnnLRNMode_t mode) {
    require(mode == CUDNN_LRN_CROSS_CHANNEL_DIM1, "LRN across channels");
    real(cudnnGetLRNDescriptor(descriptor, &size, &alpha, &beta, &k));
  }

  Offsets window(const Offsets& line, int c) const {
    const int first = c - int(size - 1) / 2;
    return Offsets(line.begin() + std::max(first, 0),
                   line.begin() + std::min<size_t>(first + int(size), line.size()));
  }

  double scale(const Values& x, const Offsets& window) const {
    return k + alpha / size * sum(window, [&](size_t at) { return double(x[at]) * x[at]; });
  }
};

void requireSpatial(cudnnBatchNormMode_t mode, const Shape& x, cudnnTensorDescriptor_t vectorDesc,
                    double epsilon) {
  require(mode == CUDNN_BATCHNORM_SPATIAL, "the spatial mode", CUDNN_STATUS_NOT_SUPPORTED);
  const Shape vector(vectorDesc);
  require(vector.rank == x.rank && vector.c == x.c && vector.count() == size_t(x.c),
          "parameters of shape [1, C, 1, 1]");
  require(epsilon >= CUDNN_BN_MIN_EPSILON, "a larger epsilon");
}

}  // namespace

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                  cudnnSoftmaxMode_t mode, const void* alpha,
                                  cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  return answer(handle, [&] {
    requireChannelSoftmax(algorithm, mode);
    const Shape shape = commonShape({xDesc, yDesc});
    const Output output(y, shape.count(), alpha, beta);
    compute(handle, [=, xs = input(x, output)] {
      Values v = xs.load();
      forEachPosition(shape, [&](const Offsets& line) {
        float top = -INFINITY;
        for (const size_t at : line) top = std::max(top, v[at]);
        const double total = sum(line, [&](size_t at) { return v[at] = std::exp(v[at] - top); });
        for (const size_t at : line) v[at] /= total;
      });
      output.store(v);
    });
  });
}

cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                   cudnnSoftmaxMode_t mode, const void* alpha,
                                   cudnnTensorDescriptor_t yDesc, const void* y,
                                   cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx) {
  return answer(handle, [&] {
    requireChannelSoftmax(algorithm, mode);
    const Shape shape = commonShape({yDesc, dyDesc, dxDesc});
    const Output output(dx, shape.count(), alpha, beta);
    compute(handle, [=, ys = input(y, output), dys = input(dy, output)] {
      const Values p = ys.load();
      Values g = dys.load();
      forEachPosition(shape, [&](const Offsets& line) {
        const double dot = sum(line, [&](size_t at) { return p[at] * g[at]; });
        for (const size_t at : line) g[at] = p[at] * (g[at] - dot);
      });
      output.store(g);
    });
  });
}

cudnnStatus_t cudnnLRNCrossChannelForward(cudnnHandle_t handle, cudnnLRNDescriptor_t descriptor,
                                          cudnnLRNMode_t mode, const void* alpha,
                                          cudnnTensorDescriptor_t xDesc, const void* x,
                                          const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return answer(handle, [&] {
    const Lrn lrn(descriptor, mode);
    const Shape shape = commonShape({xDesc, yDesc});
    const Output output(y, shape.count(), alpha, beta);
    compute(handle, [=, xs = input(x, output)] {
      const Values v = xs.load();
      Values results = v;
      forEachPosition(shape, [&](const Offsets& line) {
        for (int c = 0; c < shape.c; c++) {
          results[line[c]] *= std::pow(lrn.scale(v, lrn.window(line, c)), -lrn.beta);
        }
      });
      output.store(results);
    });
  });
}

cudnnStatus_t cudnnLRNCrossChannelBackward(cudnnHandle_t handle, cudnnLRNDescriptor_t descriptor,
                                           cudnnLRNMode_t mode, const void* alpha,
                                           cudnnTensorDescriptor_t yDesc, const void* y,
                                           cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnTensorDescriptor_t xDesc, const void* x,
                                           const void* beta, cudnnTensorDescriptor_t dxDesc,
                                           void* dx) {
  return answer(handle, [&] {
    const Lrn lrn(descriptor, mode);
    const Shape shape = commonShape({yDesc, dyDesc, xDesc, dxDesc});
    const Output output(dx, shape.count(), alpha, beta);
    compute(handle, [=, xs = input(x, output), ys = input(y, output), dys = input(dy, output)] {
      const Values v = xs.load(), out = ys.load(), g = dys.load();
      Values results(v.size());
      // Each output passes its gradient to its own input, and to its window through the scale.
      forEachPosition(shape, [&](const Offsets& line) {
        for (int c = 0; c < shape.c; c++) {
          const Offsets window = lrn.window(line, c);
          const double scale = lrn.scale(v, window);
          const double dscale = -lrn.beta * g[line[c]] * out[line[c]] / scale;
          results[line[c]] += g[line[c]] * std::pow(scale, -lrn.beta);
          for (const size_t at : window) results[at] += dscale * 2 * lrn.alpha / lrn.size * v[at];
        }
      });
      output.store(results);
    });
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t yDesc, void* y,
    cudnnTensorDescriptor_t vectorDesc, const void* scale, const void* bias, double factor,
    void* runningMean, void* runningVariance, double epsilon, void* savedMean, void* savedInverse) {
  return answer(handle, [&] {
    const Shape shape = commonShape({xDesc, yDesc});
    requireSpatial(mode, shape, vectorDesc, epsilon);
    require(!savedMean == !savedInverse, "both saved statistics or neither");
    require(!savedMean, "no saved statistics", CUDNN_STATUS_NOT_SUPPORTED);
    const float one = 1, zero = 0;
    const Span scales(scale, shape.c), biases(bias, shape.c);
    const Output output(y, shape.count(), alpha, beta);
    const Output means(runningMean, shape.c, &one, &zero);
    const Output variances(runningVariance, shape.c, &one, &zero);
    compute(handle, [=, xs = input(x, output)] {
      const Values gain = scales.load(), shift = biases.load();
      Values v = xs.load(), oldMean = means.load(), oldVariance = variances.load();
      for (int c = 0; c < shape.c; c++) {
        const Offsets line = offsetsOfChannel(shape, c);
        const double n = line.size();
        const double mean = sum(line, [&](size_t at) { return v[at]; }) / n;
        const double squares = sum(line, [&](size_t at) { return std::pow(v[at] - mean, 2); });
        for (const size_t at : line) {
          v[at] = shift[c] + gain[c] * (v[at] - mean) / std::sqrt(epsilon + squares / n);
        }
        oldMean[c] = oldMean[c] * (1 - factor) + mean * factor;
        oldVariance[c] = oldVariance[c] * (1 - factor) + squares / (n - 1) * factor;
      }
      output.store(v);
      means.store(oldMean);
      variances.store(oldVariance);
    });
  });
}

cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    const void* vectorAlpha, const void* vectorBeta, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t dxDesc, void* dx,
    cudnnTensorDescriptor_t vectorDesc, const void* scale, void* dscale, void* dbias,
    double epsilon, const void* savedMean, const void* savedInverse) {
  return answer(handle, [&] {
    const Shape shape = commonShape({xDesc, dyDesc, dxDesc});
    requireSpatial(mode, shape, vectorDesc, epsilon);
    const Span scales(scale, shape.c), means(savedMean, shape.c), inverses(savedInverse, shape.c);
    const Output output(dx, shape.count(), alpha, beta);
    const Output dscales(dscale, shape.c, vectorAlpha, vectorBeta);
    const Output dbiases(dbias, shape.c, vectorAlpha, vectorBeta);
    compute(handle, [=, xs = input(x, output), dys = input(dy, output)] {
      const Values v = xs.load(), gain = scales.load();
      const Values mean = means.load(), inverse = inverses.load();
      Values g = dys.load(), dgain(shape.c), dshift(shape.c);
      for (int c = 0; c < shape.c; c++) {
        const Offsets line = offsetsOfChannel(shape, c);
        const auto normal = [&](size_t at) { return (double(v[at]) - mean[c]) * inverse[c]; };
        dshift[c] = sum(line, [&](size_t at) { return g[at]; });
        dgain[c] = sum(line, [&](size_t at) { return g[at] * normal(at); });
        for (const size_t at : line) {
          const double common = (dshift[c] + dgain[c] * normal(at)) / line.size();
          g[at] = gain[c] * inverse[c] * (g[at] - common);
        }
      }
      output.store(g);
      dscales.store(dgain);
      dbiases.store(dshift);
    });
  });
}
