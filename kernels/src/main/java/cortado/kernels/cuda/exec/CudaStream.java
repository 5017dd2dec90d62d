package cortado.kernels.cuda.exec;

import cortado.kernels.Resources;
import cortado.kernels.cuda.driver.Driver;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnHandle;
import jcuda.runtime.cudaStream_t;
import org.jspecify.annotations.Nullable;

/** A stream, with the scratch memory and the cuDNN handle that only its kernels use. */
public final class CudaStream {
  final CUstream handle;
  public final Scratch scratch;
  private final Gpu device;
  private final Resources owner;
  private @Nullable cudnnHandle cudnn;

  /**
   * {@code main} is the stream that all of the backend's work rejoins, and that its graphs run on.
   */
  CudaStream(Gpu device, CUstream handle, CUstream main, Resources owner) {
    this.device = device;
    this.owner = owner;
    this.handle = handle;
    scratch = owner.add(new Scratch(device, main));
  }

  static CUstream newHandle(Resources owner) {
    var stream = new ReadableStream();
    Driver.check(
        JCudaDriver.cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING),
        "creating a stream");
    owner.onClose(() -> Driver.check(JCudaDriver.cuStreamDestroy(stream), "destroying a stream"));
    return stream;
  }

  public cudnnHandle cudnn() {
    if (cudnn == null) {
      cudnnHandle borrowed = device.borrowCudnn();
      owner.onClose(() -> device.returnCudnn(borrowed));
      Cudnn.check(JCudnn.cudnnSetStream(borrowed, new cudaStream_t(handle)));
      cudnn = borrowed;
    }
    return cudnn;
  }

  /** Returns the driver's handle, for a library that JCuda does not bind. */
  public long address() {
    return ((ReadableStream) handle).address();
  }

  /** JCuda shows an address only to subclasses. */
  private static final class ReadableStream extends CUstream {
    long address() {
      return getNativePointer();
    }
  }
}
