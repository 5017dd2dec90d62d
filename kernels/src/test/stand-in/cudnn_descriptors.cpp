// The calls that need no GPU go to the real cuDNN, whose path the build defines as REAL_CUDNN.
#include <dlfcn.h>

#include <atomic>

#include "cudnn_call.h"

namespace {

std::atomic<long> liveDescriptors;

void* realFunction(const char* name) {
  static void* const library = dlopen(REAL_CUDNN, RTLD_LAZY | RTLD_LOCAL);
  void* const function = library ? dlsym(library, name) : nullptr;
  if (!function) stand_in::complain(CUDA_ERROR_NOT_FOUND, "%s has no %s", REAL_CUDNN, name);
  return function;
}

}  // namespace

// For tests, which call it through JNA.
extern "C" long standInLiveDescriptors() { return liveDescriptors; }

// Calls the real function of the same name as the enclosing one.
#define REAL_OR(missing, name, ...)                                                  \
  static const auto function = reinterpret_cast<decltype(&name)>(realFunction(#name)); \
  return function ? function(__VA_ARGS__) : missing
#define REAL(...) REAL_OR(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, __VA_ARGS__)

#define LIFE_CYCLE(Kind)                                                         \
  cudnnStatus_t cudnnCreate##Kind##Descriptor(cudnn##Kind##Descriptor_t* made) { \
    liveDescriptors++;                                                           \
    REAL(cudnnCreate##Kind##Descriptor, made);                                   \
  }                                                                              \
  cudnnStatus_t cudnnDestroy##Kind##Descriptor(cudnn##Kind##Descriptor_t old) {  \
    liveDescriptors--;                                                           \
    REAL(cudnnDestroy##Kind##Descriptor, old);                                   \
  }

LIFE_CYCLE(Tensor)
LIFE_CYCLE(Filter)
LIFE_CYCLE(Convolution)
LIFE_CYCLE(Activation)
LIFE_CYCLE(LRN)

size_t cudnnGetVersion() { REAL_OR(0, cudnnGetVersion); }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  REAL_OR("the stand-in cannot load the real cuDNN", cudnnGetErrorString, status);
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t d, cudnnDataType_t type, int rank,
                                         const int* dims, const int* strides) {
  REAL(cudnnSetTensorNdDescriptor, d, type, rank, dims, strides);
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t d, int room, cudnnDataType_t* type,
                                         int* rank, int* dims, int* strides) {
  REAL(cudnnGetTensorNdDescriptor, d, room, type, rank, dims, strides);
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t d, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int rank, const int* dims) {
  REAL(cudnnSetFilterNdDescriptor, d, type, format, rank, dims);
}

cudnnStatus_t cudnnGetFilterNdDescriptor(cudnnFilterDescriptor_t d, int room, cudnnDataType_t* type,
                                         cudnnTensorFormat_t* format, int* rank, int* dims) {
  REAL(cudnnGetFilterNdDescriptor, d, room, type, format, rank, dims);
}

cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t d, int axes,
                                              const int* pads, const int* strides,
                                              const int* dilations, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t type) {
  REAL(cudnnSetConvolutionNdDescriptor, d, axes, pads, strides, dilations, mode, type);
}

cudnnStatus_t cudnnGetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t d, int room, int* axes,
                                              int* pads, int* strides, int* dilations,
                                              cudnnConvolutionMode_t* mode, cudnnDataType_t* type) {
  REAL(cudnnGetConvolutionNdDescriptor, d, room, axes, pads, strides, dilations, mode, type);
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t d, int groups) {
  REAL(cudnnSetConvolutionGroupCount, d, groups);
}

cudnnStatus_t cudnnGetConvolutionGroupCount(cudnnConvolutionDescriptor_t d, int* groups) {
  REAL(cudnnGetConvolutionGroupCount, d, groups);
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t d, cudnnMathType_t math) {
  REAL(cudnnSetConvolutionMathType, d, math);
}

cudnnStatus_t cudnnGetConvolutionMathType(cudnnConvolutionDescriptor_t d, cudnnMathType_t* math) {
  REAL(cudnnGetConvolutionMathType, d, math);
}

cudnnStatus_t cudnnGetConvolutionNdForwardOutputDim(cudnnConvolutionDescriptor_t d,
                                                    cudnnTensorDescriptor_t x,
                                                    cudnnFilterDescriptor_t w, int rank, int* dims) {
  REAL(cudnnGetConvolutionNdForwardOutputDim, d, x, w, rank, dims);
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t d, cudnnActivationMode_t mode,
                                           cudnnNanPropagation_t nan, double coefficient) {
  REAL(cudnnSetActivationDescriptor, d, mode, nan, coefficient);
}

cudnnStatus_t cudnnGetActivationDescriptor(cudnnActivationDescriptor_t d,
                                           cudnnActivationMode_t* mode, cudnnNanPropagation_t* nan,
                                           double* coefficient) {
  REAL(cudnnGetActivationDescriptor, d, mode, nan, coefficient);
}

cudnnStatus_t cudnnSetLRNDescriptor(cudnnLRNDescriptor_t d, unsigned size, double alpha,
                                    double beta, double k) {
  REAL(cudnnSetLRNDescriptor, d, size, alpha, beta, k);
}

cudnnStatus_t cudnnGetLRNDescriptor(cudnnLRNDescriptor_t d, unsigned* size, double* alpha,
                                    double* beta, double* k) {
  REAL(cudnnGetLRNDescriptor, d, size, alpha, beta, k);
}
