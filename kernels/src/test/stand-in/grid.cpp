// Runs kernels, one thread at a time, and checks what they touch.
//
// Threads run on fibers, so that one can stop at a barrier or be abandoned at a fault. A fiber goes
// on to the next thread when one ends, so a block without barriers costs a single switch.
#include "grid.h"

#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "stand_in.h"

using namespace stand_in;

Dimension threadIdx, blockIdx, gridDim;

// The linker's bounds of this library, which holds the stacks, arguments and shared memory.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];

struct CUmod_st {
  std::string ptx;
};

namespace {

constexpr unsigned FIBERS = 1024, WARP = 32;
constexpr size_t MAX_ARGUMENT_BYTES = 4096;
constexpr size_t MAX_ARGUMENTS = 64;

struct Fiber {
  jmp_buf resume;
  bool started;
  unsigned thread;
  alignas(16) char stack[32 * 1024];
};

struct Range {
  uintptr_t start;
  size_t size;

  bool holds(uintptr_t address, size_t bytes) const {
    return address - start < size && bytes <= size - (address - start);
  }
};

Fiber fibers[FIBERS];
Fiber* running;
jmp_buf scheduler;

// The launch that is running.
const Kernel* kernel;
alignas(16) char argumentBytes[MAX_ARGUMENT_BYTES];
void* arguments[MAX_ARGUMENTS];
std::vector<Range> reachable;
unsigned blockSize, threadsStarted;
std::vector<Fiber*> atBarrier[1 + FIBERS / WARP];  // The block's, and then each warp's.
std::deque<Fiber*> released;
CUresult fault;

// Unlike swapcontext, these jumps make no system call.
__attribute__((noinline)) void yield() {
  if (!_setjmp(running->resume)) _longjmp(scheduler, 1);
}

void runThreads() {
  for (;; yield()) {
    while (threadsStarted < blockSize) {
      threadIdx.x = running->thread = threadsStarted++;
      kernel->runThread(arguments);
    }
  }
}

__attribute__((noinline)) void start(Fiber& fiber) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {fiber.stack, 0, sizeof fiber.stack};
  makecontext(&context, runThreads, 0);
  fiber.started = true;
  setcontext(&context);
}

__attribute__((noinline)) void resume(Fiber& fiber) {
  running = &fiber;
  threadIdx.x = fiber.thread;
  if (_setjmp(scheduler)) return;
  if (running->started) _longjmp(running->resume, 1);
  start(*running);
}

[[noreturn]] void abandon(CUresult status, const char* what) {
  fault = complain(status, "%s in kernel %s, block %u, thread %u", what, kernel->name, blockIdx.x,
                   threadIdx.x);
  for (Fiber& fiber : fibers) fiber.started = false;
  _longjmp(scheduler, 1);
}

CUresult runBlock() {
  threadsStarted = 0;
  released.clear();
  for (unsigned unused = 0; !fault && (!released.empty() || threadsStarted < blockSize);) {
    Fiber* const next = released.empty() ? &fibers[unused++] : released.front();
    if (!released.empty()) released.pop_front();
    resume(*next);
  }
  bool stuck = false;
  for (std::vector<Fiber*>& waiting : atBarrier) {
    stuck |= !waiting.empty();
    waiting.clear();
  }
  if (fault || !stuck) return fault;
  for (Fiber& fiber : fibers) fiber.started = false;
  return complain(CUDA_ERROR_LAUNCH_FAILED, "some threads of %s skip a barrier", kernel->name);
}

void await(std::vector<Fiber*>& waiting, unsigned all) {
  waiting.push_back(running);
  if (waiting.size() == all) {
    released.insert(released.end(), waiting.begin(), waiting.end());
    waiting.clear();
  }
  yield();
}

size_t room(const Parameter& parameter) { return (parameter.size + 15) / 16 * 16; }

// A kernel may reach only the allocations that its arguments point into.
void bindArguments(const std::string& values) {
  values.copy(argumentBytes, values.size());
  reachable.clear();
  char* at = argumentBytes;
  for (size_t i = 0; i < kernel->parameterCount; at += room(kernel->parameters[i++])) {
    arguments[i] = at;
    if (!kernel->parameters[i].isPointer) continue;
    CUdeviceptr& address = *reinterpret_cast<CUdeviceptr*>(at);
    if (const Allocation* found = allocationAt(address)) {
      reachable.push_back({reinterpret_cast<uintptr_t>(found->bytes), found->size});
      address = reachable.back().start + (address - found->address);
    }
  }
}

inline void checkAccess(uintptr_t address, size_t bytes, const char* what) {
  const uintptr_t library = reinterpret_cast<uintptr_t>(__ehdr_start);
  if (address - library < reinterpret_cast<uintptr_t>(_end) - library) return;
  for (const Range& range : reachable) {
    if (range.holds(address, bytes)) return;
  }
  abandon(CUDA_ERROR_ILLEGAL_ADDRESS, what);
}

}  // namespace

void __syncthreads() { await(atBarrier[0], blockSize); }

void __syncwarp() { await(atBarrier[1 + threadIdx.x / WARP], WARP); }

// What g++'s sanitizers call. Their own runtimes would end the JVM.
#define ACCESS_CHECKS(suffix, bytes, ...)                               \
  void __asan_load##suffix##_noabort(uintptr_t address, ##__VA_ARGS__) {  \
    checkAccess(address, bytes, "a read out of bounds");                \
  }                                                                     \
  void __asan_store##suffix##_noabort(uintptr_t address, ##__VA_ARGS__) { \
    checkAccess(address, bytes, "a write out of bounds");               \
  }

#pragma GCC visibility push(hidden)
extern "C" {
ACCESS_CHECKS(1, 1)
ACCESS_CHECKS(2, 2)
ACCESS_CHECKS(4, 4)
ACCESS_CHECKS(8, 8)
ACCESS_CHECKS(16, 16)
ACCESS_CHECKS(N, size, size_t size)

void __asan_handle_no_return() {}

void __ubsan_handle_out_of_bounds(void*, void*) {
  abandon(CUDA_ERROR_ILLEGAL_ADDRESS, "an index beyond its array");
}

void __ubsan_handle_type_mismatch_v1(void*, void*) {
  abandon(CUDA_ERROR_MISALIGNED_ADDRESS, "a misaligned access");
}
}
#pragma GCC visibility pop

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  DRIVER_CALL;
  const char* ptx = static_cast<const char*>(image);
  if (!strstr(ptx, ".target sm_")) return CUDA_ERROR_INVALID_IMAGE;
  *module = new CUmod_st{ptx};
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  DRIVER_CALL;
  delete module;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  DRIVER_CALL;
  const bool inPtx = strstr(module->ptx.c_str(), (".entry " + std::string(name) + "(").c_str());
  for (const Kernel* entry = KERNELS; inPtx && entry->name; entry++) {
    if (strcmp(entry->name, name) == 0) {
      *function = reinterpret_cast<CUfunction>(const_cast<Kernel*>(entry));
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned gridY, unsigned gridZ,
                        unsigned threads, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                        CUstream stream, void** given, void** extra) {
  const Kernel* launched = reinterpret_cast<const Kernel*>(function);
  if (gridY != 1 || gridZ != 1 || blockY != 1 || blockZ != 1 || sharedBytes != 0 || extra) {
    return complain(CUDA_ERROR_NOT_SUPPORTED, "only plain launches in one dimension are known");
  }
  std::string values;  // Copied now: the caller may change them as soon as this returns.
  for (size_t i = 0; i < launched->parameterCount; i++) {
    const Parameter& parameter = launched->parameters[i];
    values.append(static_cast<const char*>(given[i]), parameter.size);
    values.append(room(parameter) - parameter.size, '\0');
  }
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > MAX_THREADS ||
      values.size() > MAX_ARGUMENT_BYTES || launched->parameterCount > MAX_ARGUMENTS) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return enqueue(stream, [=] {
    kernel = launched;
    bindArguments(values);
    gridDim.x = blocks;
    blockSize = threads;
    fault = CUDA_SUCCESS;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) {
      if (const CUresult status = runBlock()) return status;
    }
    return CUDA_SUCCESS;
  });
}
