// Device memory, pinned host memory, and the copies between them.
#include <cstdlib>
#include <cstring>
#include <map>

#include "stand_in.h"

using namespace stand_in;

namespace {

constexpr size_t ALIGNMENT = 256;

// Slack around the bytes, so that a short overrun cannot land in another allocation.
constexpr size_t MOAT = 4096;

// Beyond what a process can map, so that the host cannot use a device address by mistake.
CUdeviceptr nextAddress = CUdeviceptr{1} << 60;
std::map<CUdeviceptr, Allocation> allocations;
std::map<const char*, size_t> pinned;

size_t roundUp(size_t size) { return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT; }

bool isPinned(const void* host, size_t size) {
  const char* start = static_cast<const char*>(host);
  auto after = pinned.upper_bound(start);
  if (after == pinned.begin()) return false;
  const auto& [first, length] = *--after;
  return start + size <= first + length;
}

// CUDA also takes pageable memory, but then the copy is not asynchronous.
CUresult queueCopy(CUdeviceptr device, const void* host, size_t size, CUstream stream,
                   std::function<void(char*)> copy) {
  DRIVER_CALL;
  const auto valid = [=] { return hostBytes(device, size) && isPinned(host, size); };
  if (!valid()) {
    return complain(CUDA_ERROR_INVALID_VALUE, "a copy leaves its device or pinned allocation");
  }
  return enqueue(stream, [=] {
    if (!valid()) return complain(CUDA_ERROR_ILLEGAL_ADDRESS, "a copy uses freed memory");
    copy(hostBytes(device, size));
    return CUDA_SUCCESS;
  });
}

}  // namespace

const Allocation* stand_in::allocationAt(CUdeviceptr address) {
  const Call call;
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  const Allocation& found = (--after)->second;
  return address - found.address < found.size && found.context == call.context ? &found : nullptr;
}

char* stand_in::hostBytes(CUdeviceptr address, size_t size) {
  const Allocation* found = allocationAt(address);
  if (!found || size > found->address + found->size - address) return nullptr;
  return found->bytes + (address - found->address);
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  DRIVER_CALL;
  *free = DEVICE_BYTES - call.context->bytesInUse;
  *total = DEVICE_BYTES;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
  DRIVER_CALL;
  if (const CUresult status = checkNotRecording()) return status;
  if (size == 0) return CUDA_ERROR_INVALID_VALUE;
  if (size > DEVICE_BYTES - call.context->bytesInUse) return CUDA_ERROR_OUT_OF_MEMORY;
  const size_t span = roundUp(size) + 2 * MOAT;
  char* block = static_cast<char*>(aligned_alloc(ALIGNMENT, span));
  if (!block) return CUDA_ERROR_OUT_OF_MEMORY;
  memset(block + MOAT, 0xff, size);  // NaN, as floats or as doubles.
  *address = nextAddress;
  nextAddress += span;
  allocations[*address] = {call.context, *address, size, block + MOAT};
  call.context->bytesInUse += size;
  return CUDA_SUCCESS;
}

// Freeing waits for the device, as it does on a GPU.
CUresult cuMemFree(CUdeviceptr address) {
  DRIVER_CALL;
  finishAll();
  const Allocation* found = allocationAt(address);
  if (!found || found->address != address) return CUDA_ERROR_INVALID_VALUE;
  call.context->bytesInUse -= found->size;
  free(found->bytes - MOAT);
  allocations.erase(address);
  return call.context->failure;
}

CUresult cuMemHostAlloc(void** host, size_t size, unsigned) {
  DRIVER_CALL;
  *host = aligned_alloc(ALIGNMENT, roundUp(size));
  if (!*host) return CUDA_ERROR_OUT_OF_MEMORY;
  pinned[static_cast<char*>(*host)] = size;
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void* host) {
  DRIVER_CALL;
  if (!pinned.erase(static_cast<char*>(host))) return CUDA_ERROR_INVALID_VALUE;
  free(host);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return queueCopy(to, from, size, stream, [=](char* device) { memcpy(device, from, size); });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return queueCopy(from, to, size, stream, [=](char* device) { memcpy(to, device, size); });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return enqueue(stream, [=] {
    if (!hostBytes(to, size) || !hostBytes(from, size)) {
      return complain(CUDA_ERROR_ILLEGAL_ADDRESS, "a copy leaves its device allocation");
    }
    memcpy(hostBytes(to, size), hostBytes(from, size), size);
    return CUDA_SUCCESS;
  });
}
