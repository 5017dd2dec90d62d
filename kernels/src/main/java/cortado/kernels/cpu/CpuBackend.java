package cortado.kernels.cpu;

import static org.bytedeco.dnnl.global.dnnl.dnnl_stream_create;
import static org.bytedeco.dnnl.global.dnnl.dnnl_stream_default_flags;
import static org.bytedeco.dnnl.global.dnnl.dnnl_stream_destroy;

import cortado.kernels.Kernel;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.OpTable;
import cortado.kernels.Operands;
import cortado.kernels.Resources;
import cortado.kernels.Tensor;
import cortado.kernels.portable.HostBackend;
import cortado.kernels.portable.Loop;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.bytedeco.dnnl.dnnl_engine;
import org.bytedeco.dnnl.dnnl_stream;

/** Gives each operation to oneDNN, else to a tuned Java loop, else to the portable loop. */
final class CpuBackend implements HostBackend {
  /** Below this many elements, calling oneDNN costs more than a loop. */
  private static final int MIN_NATIVE = 64;

  /** Below this many elements, waking the other threads costs more than it saves. */
  private static final int MIN_THREADED = 16_384;

  private static final OpTable<Consumer<Recipe>> RECIPES =
      new OpTable<Consumer<Recipe>>()
          .on(Op.Copy.class, op -> recipe -> GeneralRecipes.copy(recipe, op))
          .on(Op.Unary.class, op -> recipe -> GeneralRecipes.unary(recipe, op))
          .on(Op.UnaryGradient.class, op -> recipe -> GeneralRecipes.unaryGradient(recipe, op))
          .on(Op.Binary.class, op -> recipe -> GeneralRecipes.binary(recipe, op))
          .on(Op.MatMul.class, op -> recipe -> GeneralRecipes.matMul(recipe, op))
          .on(Op.Convolution.class, op -> recipe -> ConvolutionRecipes.forward(recipe, op))
          .on(
              Op.ConvolutionDataGradient.class,
              op -> recipe -> ConvolutionRecipes.dataGradient(recipe, op))
          .on(
              Op.ConvolutionWeightGradient.class,
              op -> recipe -> ConvolutionRecipes.weightGradient(recipe, op))
          .on(Op.Pool.class, op -> recipe -> PoolRecipes.forward(recipe, op))
          .on(Op.PoolGradient.class, op -> recipe -> PoolRecipes.gradient(recipe, op))
          .on(Op.Lrn.class, op -> recipe -> ChannelRecipes.lrn(recipe, op))
          .on(Op.LrnGradient.class, op -> recipe -> ChannelRecipes.lrnGradient(recipe, op))
          .on(Op.BatchNorm.class, op -> recipe -> ChannelRecipes.batchNorm(recipe, op))
          .on(
              Op.BatchNormGradient.class,
              op -> recipe -> ChannelRecipes.batchNormGradient(recipe, op))
          .on(Op.PRelu.class, op -> recipe -> ChannelRecipes.prelu(recipe, op))
          .on(Op.Softmax.class, op -> recipe -> ChannelRecipes.softmax(recipe, op))
          .on(Op.SoftmaxGradient.class, op -> recipe -> ChannelRecipes.softmaxGradient(recipe, op));

  private static final OpTable<Loop> TUNED =
      new OpTable<Loop>()
          .on(Op.Sum.class, ChunkedLoops::columnSums)
          .on(Op.PReluGradient.class, ChunkedLoops::preluGradient)
          .on(Op.Sgd.class, ChunkedLoops::sgd)
          .on(Op.Adam.class, ChunkedLoops::adam);

  private final CpuDevice device;
  private final dnnl_engine engine;
  private final dnnl_stream stream = new dnnl_stream();
  private final Team team;
  private NativeMemory scratch;

  CpuBackend(CpuDevice device, dnnl_engine engine, int threads) {
    this.device = device;
    this.engine = engine;
    team = new Team(threads);
    Recipe.check(dnnl_stream_create(stream, engine, dnnl_stream_default_flags));
    scratch = device.allocate("oneDNN scratch", 0);
  }

  @Override
  public Layout imageLayout() {
    return Layout.CHANNELS_LAST;
  }

  /** The engine chooses between GPU kernels; here the fastest code always runs. */
  @Override
  public Kernel prepare(Op op, Engine choice) {
    if (op instanceof Op.Finished finished) {
      var parts = new Resources();
      Kernel all =
          parts.orClose(
              () ->
                  Kernel.inTurn(
                      Stream.concat(Stream.of(finished.first()), finished.rest().stream())
                          .map(part -> parts.add(prepare(part, choice)))
                          .toList()));
      return new Kernel() {
        @Override
        public void run() {
          all.run();
        }

        @Override
        public void close() {
          parts.close();
        }
      };
    }
    int elements = Operands.of(op).all().stream().mapToInt(Tensor::count).max().orElseThrow();
    Consumer<Recipe> steps = RECIPES.find(op);
    // A pooling and its gradient have the same tensors, so they fall on the same side of the limit.
    if (steps != null && elements >= MIN_NATIVE) {
      Recipe recipe = Recipe.write(this, steps);
      if (recipe != null) {
        return recipe;
      }
    }
    Loop tuned = TUNED.find(op);
    Loop loop = tuned == null ? Loop.of(op) : tuned;
    return elements < MIN_THREADED ? () -> loop.body().run(0, loop.count()) : () -> team.run(loop);
  }

  dnnl_engine engine() {
    return engine;
  }

  /** Readies the calling thread for oneDNN and returns the stream. */
  dnnl_stream enter() {
    team.enter();
    return stream;
  }

  /** Kernels run one at a time, so they all share one scratch area, which moves when it grows. */
  void reserveScratch(long bytes) {
    long floats = (bytes + Float.BYTES - 1) / Float.BYTES;
    if (floats > scratch.size()) {
      NativeMemory larger =
          device.allocate("oneDNN scratch", (int) Math.min(floats, Integer.MAX_VALUE));
      scratch.close();
      scratch = larger;
    }
  }

  long scratchAddress() {
    return scratch.address();
  }

  @Override
  public void close() {
    scratch.close();
    Recipe.check(dnnl_stream_destroy(stream));
    stream.setNull();
  }
}
