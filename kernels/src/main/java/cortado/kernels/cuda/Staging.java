package cortado.kernels.cuda;

import cortado.kernels.Resources;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.List;
import jcuda.Pointer;
import jcuda.driver.CUevent;
import jcuda.driver.CUevent_flags;
import jcuda.driver.CUstream;
import jcuda.driver.JCudaDriver;

/**
 * The pinned host memory through which one stream copies. Uploads fill a ring of segments, and wait
 * only on coming round to a segment that the GPU has yet to read.
 */
final class Staging {
  private static final int SEGMENTS = 4;
  private static final int SEGMENT_FLOATS = 1 << 19;
  static final int FLOATS = SEGMENTS * SEGMENT_FLOATS;

  private final CUstream stream;
  private final Pointer host = new Pointer();
  private final FloatBuffer floats;

  /** For each segment, an event that follows the last copy out of it. */
  private final List<CUevent> drained = new ArrayList<>();

  private int segment;
  private int used;

  Staging(CUstream stream, Resources resources) {
    this.stream = stream;
    Driver.check(JCudaDriver.cuMemHostAlloc(host, bytes(FLOATS), 0), "pinning host memory");
    resources.onClose(() -> Driver.check(JCudaDriver.cuMemFreeHost(host), "unpinning memory"));
    floats = host.getByteBuffer(0, bytes(FLOATS)).order(ByteOrder.nativeOrder()).asFloatBuffer();
    for (int i = 0; i < SEGMENTS; i++) {
      var event = new CUevent();
      Driver.check(
          JCudaDriver.cuEventCreate(event, CUevent_flags.CU_EVENT_DISABLE_TIMING),
          "creating an event");
      resources.onClose(
          () -> Driver.check(JCudaDriver.cuEventDestroy(event), "destroying an event"));
      drained.add(event);
    }
  }

  void upload(FloatBuffer from, long to, int count) {
    for (int done = 0; done < count; ) {
      if (used == SEGMENT_FLOATS) {
        nextSegment();
      }
      int at = segment * SEGMENT_FLOATS + used;
      int chunk = Math.min(count - done, SEGMENT_FLOATS - used);
      floats.put(at, from, done, chunk);
      Driver.check(
          JCudaDriver.cuMemcpyHtoDAsync(
              Driver.pointer(to + bytes(done)),
              host.withByteOffset(bytes(at)),
              bytes(chunk),
              stream),
          "copying to the GPU");
      used += chunk;
      done += chunk;
    }
  }

  /** The stream's order lets this use the whole ring: queued uploads read their parts first. */
  void download(long from, FloatBuffer to, int count) {
    if (count == 0) {
      Driver.await(stream);
    }
    for (int done = 0; done < count; ) {
      int chunk = Math.min(count - done, FLOATS);
      Driver.check(
          JCudaDriver.cuMemcpyDtoHAsync(
              host, Driver.pointer(from + bytes(done)), bytes(chunk), stream),
          "copying from the GPU");
      Driver.await(stream);
      to.put(done, floats, 0, chunk);
      done += chunk;
    }
  }

  /** An event that was never recorded counts as complete, which suits the first round. */
  private void nextSegment() {
    Driver.check(JCudaDriver.cuEventRecord(drained.get(segment), stream), "copying to the GPU");
    segment = (segment + 1) % SEGMENTS;
    used = 0;
    Driver.check(JCudaDriver.cuEventSynchronize(drained.get(segment)), "copying to the GPU");
  }

  private static long bytes(int floats) {
    return (long) Float.BYTES * floats;
  }
}
