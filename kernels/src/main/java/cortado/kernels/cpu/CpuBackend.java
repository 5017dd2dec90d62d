package cortado.kernels.cpu;

import static java.util.Collections.emptyIterator;
import static java.util.Objects.requireNonNull;
import static org.bytedeco.dnnl.global.dnnl.dnnl_stream_create;
import static org.bytedeco.dnnl.global.dnnl.dnnl_stream_default_flags;
import static org.bytedeco.dnnl.global.dnnl.dnnl_stream_destroy;

import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Operands;
import cortado.kernels.Precision;
import cortado.kernels.Tensor;
import cortado.kernels.TypeRules;
import cortado.kernels.cpu.loops.TunedLoops;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.onednn.RecipeBackend;
import cortado.kernels.cpu.onednn.ThreadPool;
import cortado.kernels.cpu.x86.NativeMemory;
import cortado.kernels.portable.HostBackend;
import cortado.kernels.portable.Loop;
import java.util.Iterator;
import java.util.function.Consumer;
import org.bytedeco.dnnl.dnnl_engine;
import org.bytedeco.dnnl.dnnl_stream;

/**
 * Gives each operation to generated code, else to oneDNN, else to a tuned Java loop, else to the
 * portable loop.
 */
final class CpuBackend implements HostBackend, RecipeBackend {
  /** Below this many elements, calling oneDNN costs more than a loop. */
  private static final int MIN_NATIVE = 64;

  /** Below this many elements, waking the other threads costs more than it saves. */
  private static final int MIN_THREADED = 16_384;

  private final CpuDevice device;
  private final dnnl_engine engine;
  private final dnnl_stream stream = new dnnl_stream();
  private final ThreadPool pool;
  private NativeMemory scratch;
  private Precision precision = Precision.FP32;

  CpuBackend(CpuDevice device, dnnl_engine engine, int threads) {
    this.device = device;
    this.engine = engine;
    pool = new ThreadPool(threads);
    Recipe.check(dnnl_stream_create(stream, engine, dnnl_stream_default_flags));
    scratch = device.allocate("oneDNN scratch", 0);
  }

  @Override
  public Layout imageLayout() {
    return Layout.CHANNELS_LAST;
  }

  @Override
  public boolean fusesGelu() {
    return true;
  }

  @Override
  public int threads() {
    return pool.size();
  }

  @Override
  public void allow(Precision lowest) {
    precision = lowest;
    device.warnIfWithoutEffect(lowest);
  }

  /** The engine chooses between GPU kernels; here the fastest code always runs. */
  @Override
  public Kernel prepare(Op op, Engine choice) {
    TypeRules.check(op);
    int elements = Operands.of(op).all().stream().mapToInt(Tensor::count).max().orElseThrow();
    // A pooling and its gradient have the same tensors, so they fall on the same side of the limit.
    return prepare(
        op,
        elements,
        elements < MIN_NATIVE ? emptyIterator() : Recipes.of(op, precision).iterator());
  }

  private Kernel prepare(Op op, int elements, Iterator<Consumer<Recipe>> authors) {
    while (authors.hasNext()) {
      Recipe recipe = Recipe.write(this, authors.next());
      if (recipe != null) {
        return recipe.orElse(() -> prepare(op, elements, authors));
      }
    }
    if (op instanceof Op.FusedEpilogue whole) {
      return requireNonNull(Recipe.write(this, recipe -> whole.parts().forEach(recipe::include)));
    }
    Loop loop = TunedLoops.of(op);
    return elements < MIN_THREADED ? loop::run : () -> pool.run(loop);
  }

  @Override
  public dnnl_engine engine() {
    return engine;
  }

  @Override
  public dnnl_stream enter() {
    pool.enter();
    return stream;
  }

  @Override
  public void reserveScratch(long bytes) {
    if (bytes > scratch.bytes()) {
      NativeMemory larger = device.allocate("oneDNN scratch", bytes);
      scratch.close();
      scratch = larger;
    }
  }

  @Override
  public NativeMemory scratch() {
    return scratch;
  }

  @Override
  public ThreadPool pool() {
    return pool;
  }

  @Override
  public void close() {
    scratch.close();
    Recipe.check(dnnl_stream_destroy(stream));
    stream.setNull();
  }
}
