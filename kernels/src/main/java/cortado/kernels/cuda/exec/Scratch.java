package cortado.kernels.cuda.exec;

import cortado.kernels.Memory;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.driver.Driver;
import jcuda.Pointer;
import jcuda.driver.CUstream;

/**
 * The memory that a stream's kernels share, since they run one at a time. It moves when it grows.
 */
public final class Scratch implements AutoCloseable {
  private static final String OWNER = "cuda scratch";

  /** A place in whichever scratch memory a plan is run with. */
  public record Area(long offset) {}

  /** An area as the memory of a tensor. */
  record Temporary(Area area, long bytes) implements Memory {
    @Override
    public void close() {}
  }

  private final Gpu device;
  private final CUstream stream;
  private GpuMemory memory;

  Scratch(Gpu device, CUstream stream) {
    this.device = device;
    this.stream = stream;
    memory = device.allocate(OWNER, 0);
  }

  long bytes() {
    return memory.bytes();
  }

  public void growTo(long bytes) {
    if (bytes > bytes()) {
      replace(bytes);
    }
  }

  void shrinkTo(long bytes) {
    if (bytes < bytes()) {
      replace(bytes);
    }
  }

  public long address(Area area) {
    return memory.address() + area.offset;
  }

  /** Takes a tensor in the GPU's memory, or a {@link LaunchPlan#temporary} one. */
  public Pointer pointer(Tensor tensor) {
    return Driver.pointer(
        tensor.buffer().memory() instanceof Temporary temporary
            ? address(temporary.area) + tensor.type().bytes(tensor.offset())
            : GpuMemory.address(device, tensor));
  }

  public Pointer pointer(Area area) {
    return Driver.pointer(address(area));
  }

  /** The old memory goes last, so that prepared kernels survive a failure to grow. */
  private void replace(long bytes) {
    Driver.await(stream);
    GpuMemory old = memory;
    memory = device.allocate(OWNER, bytes);
    old.close();
  }

  @Override
  public void close() {
    memory.close();
  }
}
