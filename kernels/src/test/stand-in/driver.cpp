// Devices and contexts.
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "stand_in.h"

namespace {

constexpr int DEVICES = 2;

std::recursive_mutex driverLock;
std::atomic<bool> started;
CUctx_st primaries[DEVICES];
thread_local CUcontext current;

CUresult checkDevice(CUdevice device) {
  if (!started) return CUDA_ERROR_NOT_INITIALIZED;
  return device >= 0 && device < DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

int capability() {
  const char* chosen = getenv("STAND_IN_CAPABILITY");
  return chosen ? atoi(chosen) : 90;
}

}  // namespace

CUresult stand_in::complain(CUresult status, const char* format, ...) {
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  fprintf(stderr, "stand-in: %s\n", reason);
  return status;
}

stand_in::Call::Call() : context(current), guard(driverLock) {
  status = context && context->users > 0 ? context->failure : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuInit(unsigned flags) {
  const char* visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && !*visible) return CUDA_ERROR_NO_DEVICE;
  if (flags != 0) return CUDA_ERROR_INVALID_VALUE;
  started = true;
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = DEVICES;
  return checkDevice(0);
}

CUresult cuDeviceGet(CUdevice* device, int number) {
  *device = number;
  return checkDevice(number);
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  snprintf(name, length, "host stand-in");
  return checkDevice(device);
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  *bytes = stand_in::DEVICE_BYTES;
  return checkDevice(device);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = 1; break;
    default: return stand_in::complain(CUDA_ERROR_NOT_SUPPORTED, "no attribute %d", attribute);
  }
  return checkDevice(device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  const std::lock_guard guard(driverLock);
  if (const CUresult status = checkDevice(device)) return status;
  *context = &primaries[device];
  primaries[device].users++;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  const std::lock_guard guard(driverLock);
  if (const CUresult status = checkDevice(device)) return status;
  if (primaries[device].users == 0) return CUDA_ERROR_INVALID_CONTEXT;
  primaries[device].users--;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return checkDevice(0);
}
