package cortado.kernels.cuda.exec;

import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;

import cortado.kernels.Backend;
import cortado.kernels.Device;
import cortado.kernels.DeviceException;
import cortado.kernels.Ledger;
import cortado.kernels.Resources;
import cortado.kernels.cuda.driver.CublasLt;
import cortado.kernels.cuda.driver.Driver;
import cortado.kernels.cuda.driver.Libraries;
import cortado.kernels.cuda.driver.StickyError;
import java.nio.charset.StandardCharsets;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.JCudaDriver;
import jcuda.jcudnn.cudnnHandle;
import org.jspecify.annotations.Nullable;

/** An NVIDIA GPU, through its primary context, which it shares with other libraries. */
public final class Gpu implements Device {
  /** Ten times the compute capability that the PTX is made for. */
  private static final int MIN_CAPABILITY = 75;

  /** From this one on, tensor cores take TF32 and bfloat16. */
  private static final int TENSOR_CORE_CAPABILITY = 80;

  private final Ledger ledger = new Ledger();
  private final Tuner tuner = new Tuner();
  private final Queue<cudnnHandle> idleCudnn = new ConcurrentLinkedQueue<>();
  private final Algorithms algorithms;
  private final Resources resources;
  private final CUdevice handle = new CUdevice();
  private final CUcontext context = new CUcontext();
  private final Map<Ptx, CUmodule> modules = new EnumMap<>(Ptx.class);
  private final Map<String, CUfunction> functions = new ConcurrentHashMap<>();
  private final long totalBytes;
  private final int multiprocessors;
  private final String description;
  private final boolean hasTensorCores;
  private final @Nullable CublasLt cublasLt;
  private volatile boolean closed;

  /** Needs the {@link Libraries}. What it opens goes into {@code resources}. */
  public Gpu(int number, Algorithms algorithms, Resources resources) {
    this.algorithms = algorithms;
    this.resources = resources;
    String name = select(number);
    long[] bytes = {0};
    Driver.check(JCudaDriver.cuDeviceTotalMem(bytes, handle), "describing the GPU");
    totalBytes = bytes[0];
    multiprocessors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    hasTensorCores = capability() >= TENSOR_CORE_CAPABILITY;
    int[] driver = {0};
    Driver.check(JCudaDriver.cuDriverGetVersion(driver), "describing the driver");
    description =
        "%s (GPU %s, %s MiB), driver for CUDA %s, cuDNN %s"
            .formatted(
                name, number, totalBytes >> 20, Libraries.cudaVersion(driver[0]), Cudnn.version());

    Driver.check(JCudaDriver.cuDevicePrimaryCtxRetain(context, handle), "opening GPU " + number);
    resources.onClose(
        () -> Driver.check(JCudaDriver.cuDevicePrimaryCtxRelease(handle), "releasing the GPU"));
    enter();
    module(Ptx.KERNELS);
    // A cuDNN that does not suit the driver should fail here, where auto can still choose the CPU.
    idleCudnn.add(Cudnn.create());
    resources.onClose(() -> idleCudnn.forEach(Cudnn::destroy));
    cublasLt = CublasLt.open(driver[0], resources).orElse(null);
  }

  /** Finds a suitable GPU by its number and returns its name. */
  private String select(int number) {
    int[] count = {0};
    Driver.check(JCudaDriver.cuDeviceGetCount(count), "counting the GPUs");
    if (number < 0 || number >= count[0]) {
      throw new DeviceException(
          "there is no GPU %s: CUDA sees %s, numbered from 0; check the number and CUDA_VISIBLE_DEVICES"
              .formatted(number, count[0]));
    }
    Driver.check(JCudaDriver.cuDeviceGet(handle, number), "finding GPU " + number);
    byte[] text = new byte[256];
    Driver.check(JCudaDriver.cuDeviceGetName(text, text.length, handle), "describing the GPU");
    String name = new String(text, StandardCharsets.US_ASCII).split("\0", 2)[0];
    int capability = capability();
    if (capability < MIN_CAPABILITY) {
      throw new DeviceException(
          "GPU %s (%s) has compute capability %s.%s, but 7.5 is needed; use a newer GPU or the cpu device"
              .formatted(number, name, capability / 10, capability % 10));
    }
    return name;
  }

  private int capability() {
    return 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        + attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  }

  private int attribute(int which) {
    int[] value = {0};
    Driver.check(JCudaDriver.cuDeviceGetAttribute(value, which, handle), "describing the GPU");
    return value[0];
  }

  @Override
  public String name() {
    return "cuda";
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public GpuMemory allocate(String owner, long bytes) {
    return GpuMemory.allocate(this, ledger, owner, bytes);
  }

  @Override
  public long bytesInUse() {
    return ledger.bytes();
  }

  @Override
  public long freeBytes() {
    enter();
    long[] free = {0};
    Driver.check(JCudaDriver.cuMemGetInfo(free, new long[1]), "asking for the free memory");
    return free[0];
  }

  @Override
  public boolean isLost() {
    return StickyError.hasOccurred();
  }

  /** The GPU does the work, so the number of host threads does not matter. */
  @Override
  public Backend open(int threads) {
    return CudaBackend.open(this);
  }

  /**
   * Points the calling thread at this GPU. The driver only sets a thread-local, and remembering it
   * here would go wrong whenever another library chose another GPU.
   */
  void enter() {
    if (closed) {
      throw new IllegalStateException("the cuda device is closed");
    }
    StickyError.requireNone();
    Driver.check(JCudaDriver.cuCtxSetCurrent(context), "entering the GPU's context");
  }

  /** The driver takes seconds to compile a module, so it is loaded only once it is needed. */
  private synchronized CUmodule module(Ptx ptx) {
    return modules.computeIfAbsent(
        ptx,
        unused -> {
          var module = new CUmodule();
          Driver.check(JCudaDriver.cuModuleLoadData(module, ptx.text()), "compiling the kernels");
          resources.onClose(
              () -> Driver.check(JCudaDriver.cuModuleUnload(module), "unloading the kernels"));
          return module;
        });
  }

  CUfunction function(String name) {
    return functions.computeIfAbsent(
        name,
        key -> {
          var function = new CUfunction();
          Driver.check(
              JCudaDriver.cuModuleGetFunction(function, module(Ptx.of(key)), key),
              "loading " + key);
          return function;
        });
  }

  /**
   * Handles are kept, because destroying one waits for the whole GPU, which would spoil a graph
   * that another task is recording.
   */
  cudnnHandle borrowCudnn() {
    cudnnHandle handle = idleCudnn.poll();
    return handle == null ? Cudnn.create() : handle;
  }

  void returnCudnn(cudnnHandle handle) {
    idleCudnn.add(handle);
  }

  Algorithms algorithms() {
    return algorithms;
  }

  Tuner tuner() {
    return tuner;
  }

  public boolean hasTensorCores() {
    return hasTensorCores;
  }

  public Optional<CublasLt> cublasLt() {
    return Optional.ofNullable(cublasLt);
  }

  public long totalBytes() {
    return totalBytes;
  }

  int multiprocessors() {
    return multiprocessors;
  }

  @Override
  public synchronized void close() {
    if (!closed) {
      ledger.requireEmpty();
      enter();
      closed = true;
      resources.close();
    }
  }
}
