package cortado.kernels.cuda.exec;

import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;

import cortado.kernels.DeviceException;
import cortado.kernels.Ledger;
import cortado.kernels.Memory;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.driver.Driver;
import java.util.Arrays;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUresult;
import org.jspecify.annotations.Nullable;

/** One allocation of the driver's, so that a memory checker sees where each buffer ends. */
public final class GpuMemory implements Memory {
  private final Gpu device;
  private final Ledger ledger;
  private final long address;
  private final long bytes;

  private GpuMemory(Gpu device, Ledger ledger, long address, long bytes) {
    this.device = device;
    this.ledger = ledger;
    this.address = address;
    this.bytes = bytes;
  }

  static GpuMemory allocate(Gpu device, Ledger ledger, String owner, long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException(owner + " asks for " + bytes + " bytes");
    }
    device.enter();
    var pointer = new ReadablePointer();
    // The driver refuses an empty allocation.
    int status = bytes == 0 ? CUresult.CUDA_SUCCESS : cuMemAlloc(pointer, bytes);
    if (status == CUresult.CUDA_ERROR_OUT_OF_MEMORY) {
      throw new DeviceException(
          "the GPU has no room for %s bytes for %s: %s bytes are free; use a smaller batchSize"
              .formatted(bytes, owner, device.freeBytes()));
    }
    Driver.check(status, "allocating memory");
    var memory = new GpuMemory(device, ledger, pointer.address(), bytes);
    ledger.add(memory, owner);
    return memory;
  }

  /** Returns the address of a tensor's first element. */
  static long address(Gpu device, Tensor tensor) {
    if (tensor.buffer().memory() instanceof GpuMemory memory && memory.device.equals(device)) {
      return memory.address + tensor.type().bytes(tensor.offset());
    }
    throw new IllegalArgumentException(tensor + " is in another device's memory");
  }

  /** Whether each tensor that is given starts on a multiple of sixteen bytes, as a vector must. */
  public static boolean areAligned(@Nullable Tensor... tensors) {
    return Arrays.stream(tensors)
        .allMatch(tensor -> tensor == null || tensor.type().bytes(tensor.offset()) % 16 == 0);
  }

  long address() {
    return address;
  }

  @Override
  public long bytes() {
    return bytes;
  }

  @Override
  public void close() {
    if (ledger.remove(this) && bytes > 0) {
      device.enter();
      Driver.check(cuMemFree(Driver.pointer(address)), "freeing memory");
    }
  }

  /** JCuda shows an address only to subclasses. */
  private static final class ReadablePointer extends CUdeviceptr {
    long address() {
      return getNativePointer();
    }
  }
}
