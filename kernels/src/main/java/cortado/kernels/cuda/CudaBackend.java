package cortado.kernels.cuda;

import cortado.kernels.Backend;
import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import java.nio.FloatBuffer;
import java.util.function.Consumer;
import jcuda.driver.CUstream;
import jcuda.driver.CUstream_flags;
import jcuda.driver.JCudaDriver;
import jcuda.jcudnn.JCudnn;
import jcuda.jcudnn.cudnnHandle;
import jcuda.runtime.cudaStream_t;
import org.jspecify.annotations.Nullable;

/** One stream of a GPU, with the cuDNN handle, staging and scratch memory that serve it. */
final class CudaBackend implements Backend {
  private static final String MAX_BLOCKS = "cortado.cuda.maxBlocks";

  /** A multiprocessor holds up to eight blocks; a few rounds of them even out the last. */
  private static final int BLOCKS_PER_MULTIPROCESSOR = 32;

  /** Keeps a grid under 2^31 threads, which the kernels' index arithmetic relies on. */
  private static final int BLOCK_LIMIT = Integer.MAX_VALUE / Launch.BLOCK;

  private final Gpu device;
  private final Resources resources;
  private final CUstream stream = new CUstream();
  private final int maxBlocks;
  private final Staging staging;
  private final Scratch scratch;
  private @Nullable cudnnHandle cudnn;
  private boolean closed;

  private CudaBackend(Gpu device, Resources resources) {
    this.device = device;
    this.resources = resources;
    int wanted =
        Integer.getInteger(MAX_BLOCKS, BLOCKS_PER_MULTIPROCESSOR * device.multiprocessors());
    maxBlocks = Math.max(1, Math.min(wanted, BLOCK_LIMIT));
    Driver.check(
        JCudaDriver.cuStreamCreate(stream, CUstream_flags.CU_STREAM_NON_BLOCKING),
        "creating a stream");
    resources.onClose(
        () -> Driver.check(JCudaDriver.cuStreamDestroy(stream), "destroying a stream"));
    staging = new Staging(stream, resources);
    scratch = resources.add(new Scratch(device, stream));
  }

  static CudaBackend open(Gpu device) {
    device.enter();
    Resources resources = new Resources();
    return resources.orClose(() -> new CudaBackend(device, resources));
  }

  /** Without tensor cores, this is the layout for which cuDNN has all its algorithms. */
  @Override
  public Layout imageLayout() {
    return Layout.ROW_MAJOR;
  }

  @Override
  public Kernel prepare(Op op, Engine engine) {
    enter();
    Plan own = Plan.write(this, Plans.OWN.get(op));
    Consumer<Plan> steps = engine == Engine.FASTEST ? Plans.CUDNN.find(op) : null;
    if (steps == null) {
      return own;
    }
    try {
      return new CudnnFirst(op, Plan.write(this, steps), own);
    } catch (Cudnn.Unsupported e) {
      return own;
    }
  }

  @Override
  public void upload(FloatBuffer from, Tensor to) {
    enter();
    staging.upload(from, rowMajorAddress(to), to.count());
  }

  @Override
  public void download(Tensor from, FloatBuffer to) {
    enter();
    staging.download(rowMajorAddress(from), to, from.count());
  }

  private long rowMajorAddress(Tensor tensor) {
    if (!tensor.is(Layout.ROW_MAJOR)) {
      throw new IllegalArgumentException(tensor + " is not row-major");
    }
    return GpuMemory.address(device, tensor);
  }

  @Override
  public void synchronize() {
    enter();
    Driver.await(stream);
  }

  /** Readies the calling thread. The driver would crash on the handles of a closed backend. */
  void enter() {
    if (closed) {
      throw new IllegalStateException("the cuda backend is closed");
    }
    device.enter();
  }

  Gpu device() {
    return device;
  }

  CUstream stream() {
    return stream;
  }

  Scratch scratch() {
    return scratch;
  }

  int maxBlocks() {
    return maxBlocks;
  }

  cudnnHandle cudnn() {
    if (cudnn == null) {
      cudnnHandle handle = Cudnn.create();
      resources.onClose(() -> Cudnn.destroy(handle));
      Cudnn.check(JCudnn.cudnnSetStream(handle, new cudaStream_t(stream)));
      cudnn = handle;
    }
    return cudnn;
  }

  @Override
  public void close() {
    if (!closed) {
      try (resources) {
        synchronize();
      } finally {
        closed = true;
      }
    }
  }
}
