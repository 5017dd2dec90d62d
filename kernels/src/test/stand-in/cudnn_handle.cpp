// Handles and operands.
#include <atomic>
#include <cstring>
#include <tuple>

#include "bfloat16.h"
#include "cudnn_call.h"

using namespace stand_in;

namespace {

std::atomic<long> computations;
std::atomic<bool> refuseNext;

char* bytesOf(const Span& span) {
  char* bytes = hostBytes(span.address, span.count * span.width);
  require(bytes, "memory within one live allocation", CUDNN_STATUS_EXECUTION_FAILED);
  return bytes;
}

}  // namespace

// For tests, which call them through JNA.
extern "C" {
long standInComputations() { return computations; }
void standInRefuseNextComputation() { refuseNext = true; }
}

void stand_in::require(bool holds, const char* what, cudnnStatus_t otherwise) {
  if (holds) return;
  // Callers are meant to ask what is supported, so that answer is no cause for complaint.
  if (otherwise != CUDNN_STATUS_NOT_SUPPORTED) {
    complain(CUDA_ERROR_INVALID_VALUE, "cuDNN needs %s", what);
  }
  throw Refusal{otherwise};
}

cudnnStatus_t stand_in::answer(cudnnHandle_t handle, const std::function<void()>& body) {
  failIfAsked("cudnn");
  const Call call;
  try {
    require(call.status == CUDA_SUCCESS && handle && handle->context == call.context,
            "its handle's context to be current and sound", CUDNN_STATUS_EXECUTION_FAILED);
    body();
    return CUDNN_STATUS_SUCCESS;
  } catch (const Refusal& refusal) {
    return refusal.status;
  }
}

void stand_in::compute(cudnnHandle_t handle, std::function<void()> work) {
  require(!refuseNext.exchange(false), "no refusal", CUDNN_STATUS_NOT_SUPPORTED);
  const CUresult status = enqueue(handle->stream, [=] {
    try {
      work();
      return CUDA_SUCCESS;
    } catch (const Refusal&) {
      return CUDA_ERROR_ILLEGAL_ADDRESS;
    }
  });
  require(status == CUDA_SUCCESS, "a stream", CUDNN_STATUS_EXECUTION_FAILED);
  computations++;
}

Shape::Shape(cudnnTensorDescriptor_t descriptor) {
  cudnnDataType_t type;
  int dims[CUDNN_DIM_MAX], strides[CUDNN_DIM_MAX];
  real(cudnnGetTensorNdDescriptor(descriptor, CUDNN_DIM_MAX, &type, &rank, dims, strides));
  set(type, dims);
  rowMajor = true;
  channelsLast = strides[0] == int(inner()) * c && (c == 1 || strides[1] == 1);
  for (int axis = rank - 1, packed = 1; axis >= 0; packed *= dims[axis--]) {
    rowMajor &= dims[axis] == 1 || strides[axis] == packed;
    channelsLast &= axis < 2 || dims[axis] == 1 || strides[axis] == packed * c;
  }
  require(rowMajor || channelsLast, "a packed tensor", CUDNN_STATUS_NOT_SUPPORTED_LAYOUT);
}

Shape::Shape(cudnnFilterDescriptor_t descriptor) {
  cudnnDataType_t type;
  cudnnTensorFormat_t format;
  int dims[CUDNN_DIM_MAX];
  real(cudnnGetFilterNdDescriptor(descriptor, CUDNN_DIM_MAX, &type, &format, &rank, dims));
  rowMajor = format == CUDNN_TENSOR_NCHW;
  channelsLast = format == CUDNN_TENSOR_NHWC;
  set(type, dims);
}

void Shape::set(cudnnDataType_t type, const int* dims) {
  halves = type == CUDNN_DATA_BFLOAT16;
  require(halves || type == CUDNN_DATA_FLOAT, "floats", CUDNN_STATUS_NOT_SUPPORTED_DATA_TYPE);
  require(rank == 4 || rank == 5, "four or five axes");
  n = dims[0];
  c = dims[1];
  d = rank == 5 ? dims[2] : 1;
  h = dims[rank - 2];
  w = dims[rank - 1];
}

bool Shape::operator==(const Shape& o) const {
  return std::tie(rank, n, c, d, h, w) == std::tie(o.rank, o.n, o.c, o.d, o.h, o.w);
}

Span::Span(const void* pointer, size_t values, bool halves)
    : address(reinterpret_cast<CUdeviceptr>(pointer)), count(values), width(halves ? 2 : 4) {
  require(pointer && address % width == 0, "an aligned pointer");
}

bool Span::overlaps(const Span& other) const {
  return address < other.address + other.count * other.width && other.address < address + count * width;
}

// A bfloat16 is the last two bytes of a float.
Values Span::load() const {
  const char* bytes = bytesOf(*this);
  Values values(count);
  for (size_t i = 0; i < count; i++) {
    memcpy(reinterpret_cast<char*>(&values[i] + 1) - width, bytes + i * width, width);
  }
  return values;
}

Output::Output(void* pointer, size_t values, const void* scale, const void* keep, bool halves)
    : Span(pointer, values, halves) {
  require(scale && keep, "alpha and beta");
  alpha = *static_cast<const float*>(scale);
  beta = *static_cast<const float*>(keep);
}

void Output::store(const Values& results) const {
  Values values = load();
  char* bytes = bytesOf(*this);
  for (size_t i = 0; i < count; i++) {
    values[i] = alpha * results[i] + (beta == 0 ? 0 : beta * values[i]);
    const unsigned half = nearestBfloat16(values[i]);
    memcpy(bytes + i * width, width == 2 ? static_cast<const void*>(&half) : &values[i], width);
  }
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const Call call;
  if (call.status != CUDA_SUCCESS) return CUDNN_STATUS_NOT_INITIALIZED;
  *handle = new cudnnContext{call.context, nullptr};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return answer(handle, [&] { handle->stream = stream; });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return answer(handle, [&] { delete handle; });
}
