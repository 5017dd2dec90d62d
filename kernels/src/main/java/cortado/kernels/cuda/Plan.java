package cortado.kernels.cuda;

import cortado.kernels.Kernel;
import cortado.kernels.Op;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.IntSupplier;
import jcuda.Pointer;
import org.jspecify.annotations.Nullable;

/** A prepared operation: the launches and cuDNN calls that it queues, and what they hold on to. */
final class Plan implements Kernel {
  /** What the driver gives an allocation, and so all that cuDNN can expect of a workspace. */
  private static final int ALIGNMENT = 256;

  private final CudaBackend backend;
  private final Resources resources = new Resources();
  private final List<Runnable> steps = new ArrayList<>();
  private long scratchBytes;
  private boolean closed;

  private Plan(CudaBackend backend) {
    this.backend = backend;
  }

  static Plan write(CudaBackend backend, Consumer<Plan> author) {
    Plan plan = new Plan(backend);
    return plan.resources.orClose(
        () -> {
          author.accept(plan);
          backend.scratch().growTo(plan.scratchBytes);
          return plan;
        });
  }

  CudaBackend backend() {
    return backend;
  }

  /** Adds our own kernels for an operation that is a step of this one. */
  void include(Op op) {
    Plans.OWN.get(op).accept(this);
  }

  /** Adds a kernel with work for so many threads. {@link Launch} says what arguments can be. */
  void launch(String kernel, long threads, @Nullable Object... arguments) {
    int blocks = (int) Math.min((threads + Launch.BLOCK - 1) / Launch.BLOCK, backend.maxBlocks());
    steps.add(new Launch(backend, kernel, blocks, arguments));
  }

  /** Adds a call that returns one of cuDNN's statuses. */
  void call(IntSupplier cudnn) {
    steps.add(() -> Cudnn.check(cudnn.getAsInt()));
  }

  /** Sets aside memory whose contents last only while this plan runs. */
  Scratch.Area scratch(long bytes) {
    var area = new Scratch.Area(backend.scratch(), scratchBytes);
    scratchBytes += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return area;
  }

  Scratch.Area scratchFloats(long floats) {
    return scratch(Float.BYTES * floats);
  }

  Pointer pointer(Tensor tensor) {
    return Driver.pointer(GpuMemory.address(backend.device(), tensor));
  }

  void onClose(Runnable action) {
    resources.onClose(action);
  }

  @Override
  public void run() {
    if (closed) {
      throw new IllegalStateException("the kernel is closed");
    }
    backend.enter();
    steps.forEach(Runnable::run);
  }

  @Override
  public void close() {
    closed = true;
    resources.close();
  }
}
