package cortado.kernels.cuda.exec;

import cortado.kernels.Buffer;
import cortado.kernels.DataType;
import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.cuda.driver.Driver;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.ToIntBiFunction;
import jcuda.Pointer;
import jcuda.jcudnn.cudnnHandle;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A prepared operation: the launches and library calls that it queues, and what they hold on to.
 */
public final class LaunchPlan implements Kernel {
  private static final Logger LOG = LoggerFactory.getLogger(LaunchPlan.class);

  /** What the driver gives an allocation, and so all that cuDNN can expect of a workspace. */
  private static final int ALIGNMENT = 256;

  private final CudaBackend backend;
  private Op op;
  private final Resources resources = new Resources();
  private final List<Consumer<CudaStream>> steps = new ArrayList<>();
  private long scratchBytes;
  private boolean usesCudnn;
  private @Nullable LaunchPlan reserve;
  private boolean closed;

  private LaunchPlan(CudaBackend backend, Op op) {
    this.backend = backend;
    this.op = op;
  }

  public static LaunchPlan write(CudaBackend backend, Op op, Consumer<LaunchPlan> author) {
    LaunchPlan plan = new LaunchPlan(backend, op);
    return plan.resources.orClose(
        () -> {
          author.accept(plan);
          return plan;
        });
  }

  /**
   * Keeps our own kernels in reserve. Most of cuDNN's functions cannot be asked beforehand what
   * they support, but one that refuses has queued nothing.
   */
  void backUpWith(Consumer<LaunchPlan> author) {
    if (usesCudnn) {
      reserve = write(backend, op, author);
      scratchBytes = Math.max(scratchBytes, reserve.scratchBytes);
    }
  }

  public CudaBackend backend() {
    return backend;
  }

  /** Returns the operation, or the step of it that is being {@linkplain #include included}. */
  public Op op() {
    return op;
  }

  public long scratchBytes() {
    return scratchBytes;
  }

  /** Adds our own kernels for an operation that is a step of this one. */
  public void include(Op part) {
    Op whole = op;
    op = part;
    try {
      backend.device().algorithms().own(part).accept(this);
    } finally {
      op = whole;
    }
  }

  /** Adds a kernel with work for so many threads. {@link Launch} says what arguments can be. */
  public void launch(String kernel, long threads, @Nullable Object... arguments) {
    int blocks = (int) Math.min((threads + Launch.BLOCK - 1) / Launch.BLOCK, backend.maxBlocks());
    add(new Launch(backend.device(), kernel, blocks, arguments));
  }

  public void add(Consumer<CudaStream> step) {
    steps.add(step);
  }

  /** Adds a call that returns one of cuDNN's statuses. */
  public void call(ToIntBiFunction<cudnnHandle, Scratch> cudnn) {
    usesCudnn = true;
    add(stream -> Cudnn.check(cudnn.applyAsInt(stream.cudnn(), stream.scratch)));
  }

  /** Sets aside memory whose contents last only while this plan runs. */
  public Scratch.Area scratch(long bytes) {
    var area = new Scratch.Area(scratchBytes);
    scratchBytes += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return area;
  }

  public Scratch.Area scratchFloats(long floats) {
    return scratch(Float.BYTES * floats);
  }

  /** Returns a dense tensor in scratch memory, with the shape and the order of axes of another. */
  public Tensor temporary(Tensor model, DataType type) {
    long bytes = type.bytes(model.count());
    return model.like(Buffer.over("temporary", type, new Scratch.Temporary(scratch(bytes), bytes)));
  }

  /** Returns a tensor itself if it has that type, and else a temporary copy that does. */
  public Tensor converted(Tensor x, DataType type) {
    if (x.type() == type) {
      return x;
    }
    Tensor copy = temporary(x, type);
    include(new Op.Cast(x, copy));
    return copy;
  }

  public long address(Tensor tensor) {
    return GpuMemory.address(backend.device(), tensor);
  }

  public Pointer pointer(Tensor tensor) {
    return Driver.pointer(address(tensor));
  }

  /** Returns what is closed with this plan. */
  public Resources resources() {
    return resources;
  }

  @Override
  public void run() {
    backend.enter();
    queue(backend.stream(0));
  }

  /** The stream's scratch memory must be large enough. */
  void queue(CudaStream stream) {
    if (closed) {
      throw new IllegalStateException("the kernel is closed");
    }
    try {
      steps.forEach(step -> step.accept(stream));
    } catch (Algorithm.Unsupported e) {
      if (reserve == null) {
        throw e;
      }
      LOG.warn("Using Cortado's own GPU kernel for {}: {}", op, e.getMessage());
      steps.clear();
      steps.addAll(reserve.steps);
      reserve = null;
      queue(stream);
    }
  }

  @Override
  public void close() {
    closed = true;
    resources.close();
  }
}
