// Streams and events.
#include <deque>
#include <map>
#include <set>

#include "stand_in.h"

using namespace stand_in;

struct CUstream_st {
  CUcontext context;
  std::deque<Work> waiting = {};
  size_t finished = 0;

  size_t queued() const { return finished + waiting.size(); }

  CUresult runUpTo(size_t count) {
    for (; finished < count; finished++, waiting.pop_front()) {
      if (context->failure == CUDA_SUCCESS) context->failure = waiting.front()();
    }
    return context->failure;
  }
};

// The point in a stream at which it was last recorded.
struct CUevent_st {
  std::weak_ptr<CUstream_st> stream;
  size_t position = 0;
};

namespace {

std::map<CUstream, std::shared_ptr<CUstream_st>> streams;
std::set<CUevent> events;

// There is no default stream: work on it would not be ordered with a backend's own.
CUresult checkStream(const Call& call, CUstream stream) {
  if (streams.count(stream) && stream->context == call.context) return CUDA_SUCCESS;
  return complain(CUDA_ERROR_INVALID_HANDLE, "not a stream of the current context");
}

}  // namespace

CUresult stand_in::enqueue(CUstream stream, Work work) {
  DRIVER_CALL;
  if (const CUresult status = checkStream(call, stream)) return status;
  stream->waiting.push_back(std::move(work));
  return CUDA_SUCCESS;
}

void stand_in::finishAll() {
  const Call call;
  for (const auto& [handle, stream] : streams) {
    if (stream->context == call.context) stream->runUpTo(stream->queued());
  }
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  DRIVER_CALL;
  const auto made = std::make_shared<CUstream_st>(CUstream_st{call.context});
  *stream = made.get();
  streams[*stream] = made;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  DRIVER_CALL;
  if (const CUresult status = checkStream(call, stream)) return status;
  return stream->runUpTo(stream->queued());
}

CUresult cuStreamDestroy(CUstream stream) {
  DRIVER_CALL;
  if (const CUresult status = cuStreamSynchronize(stream)) return status;
  streams.erase(stream);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  DRIVER_CALL;
  *event = new CUevent_st;
  events.insert(*event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  DRIVER_CALL;
  if (!events.count(event)) return CUDA_ERROR_INVALID_HANDLE;
  if (const CUresult status = checkStream(call, stream)) return status;
  *event = {streams[stream], stream->queued()};
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  DRIVER_CALL;
  if (!events.count(event)) return CUDA_ERROR_INVALID_HANDLE;
  const auto stream = event->stream.lock();
  return stream ? stream->runUpTo(event->position) : CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  DRIVER_CALL;
  if (!events.erase(event)) return CUDA_ERROR_INVALID_HANDLE;
  delete event;
  return CUDA_SUCCESS;
}
