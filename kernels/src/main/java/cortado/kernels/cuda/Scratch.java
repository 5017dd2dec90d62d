package cortado.kernels.cuda;

import jcuda.Pointer;
import jcuda.driver.CUstream;

/**
 * The memory that a stream's kernels share, since they run one at a time. It moves when it grows,
 * so a CUDA graph holds only until the next kernel is prepared.
 */
final class Scratch implements AutoCloseable {
  private static final String OWNER = "cuda scratch";

  private final Gpu device;
  private final CUstream stream;
  private GpuMemory memory;

  Scratch(Gpu device, CUstream stream) {
    this.device = device;
    this.stream = stream;
    memory = device.allocate(OWNER, 0);
  }

  /** The old area goes last, so that prepared kernels survive a failure to grow. */
  void growTo(long bytes) {
    int floats = Math.toIntExact(bytes / Float.BYTES);
    if (floats > memory.size()) {
      Driver.await(stream);
      GpuMemory smaller = memory;
      memory = device.allocate(OWNER, floats);
      smaller.close();
    }
  }

  @Override
  public void close() {
    memory.close();
  }

  /** A place in the scratch area, wherever that now is. */
  record Area(Scratch scratch, long offset) {
    long address() {
      return scratch.memory.address() + offset;
    }

    Pointer pointer() {
      return Driver.pointer(address());
    }
  }
}
