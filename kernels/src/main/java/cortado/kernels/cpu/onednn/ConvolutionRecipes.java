package cortado.kernels.cpu.onednn;

import static cortado.kernels.cpu.onednn.Recipe.wanted;
import static cortado.kernels.cpu.onednn.Recipe.with;
import static org.bytedeco.dnnl.global.dnnl.*;

import cortado.kernels.Buffer;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.x86.Declined;
import cortado.kernels.cpu.x86.Location;
import java.util.List;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.bytedeco.dnnl.*;
import org.jspecify.annotations.Nullable;

/**
 * Convolution on oneDNN. Weights stay in a plain layout, so each pass copies them to or from the
 * blocked layout that its primitive wants. In bfloat16, both factors are rounded into scratch
 * memory first.
 */
public final class ConvolutionRecipes {
  /** With fewer channels in a group, rounding a tensor costs more than its products gain. */
  private static final int MIN_ROUNDED_CHANNELS = 32;

  private final Recipe recipe;
  private final boolean rounds;
  private final List<Slide> slides;
  private final dnnl_memory_desc x;
  private final dnnl_memory_desc y;
  private final dnnl_memory_desc xFactor;
  private final dnnl_memory_desc yFactor;
  private final dnnl_memory_desc plainWeights;
  private final dnnl_memory_desc anyWeights;
  private final dnnl_memory_desc anyGradient;
  private final @Nullable dnnl_memory_desc bias;

  private ConvolutionRecipes(
      Recipe recipe,
      Op.Filter filter,
      Tensor x,
      Tensor w,
      @Nullable Tensor bias,
      Tensor y,
      boolean rounds) {
    this.recipe = recipe;
    this.rounds = rounds;
    boolean flat = x.dim(2) == 1 && filter.depth().equals(Slide.NONE);
    slides = filter.slides().subList(flat ? 1 : 0, 3);
    Layout layout =
        x.is(Layout.CHANNELS_LAST) && y.is(Layout.CHANNELS_LAST)
            ? Layout.CHANNELS_LAST
            : Layout.ROW_MAJOR;
    this.x = recipe.dense(layout, withSpace(x, x.dim(0), x.dim(1)));
    this.y = recipe.dense(layout, withSpace(y, y.dim(0), y.dim(1)));
    int type = rounds ? dnnl_bf16 : dnnl_f32;
    xFactor = recipe.dense(layout, withSpace(x, x.dim(0), x.dim(1)), type);
    yFactor = recipe.dense(layout, withSpace(y, y.dim(0), y.dim(1)), type);
    int groups = filter.groups();
    Declined.require(!rounds || Math.min(w.dim(0) / groups, w.dim(1)) >= MIN_ROUNDED_CHANNELS);
    long[] weights =
        groups == 1
            ? withSpace(w, w.dim(0), w.dim(1))
            : withSpace(w, groups, w.dim(0) / groups, w.dim(1));
    int outputStride = w.shape().count(1, w.rank());
    IntStream leading =
        groups == 1 ? IntStream.of(outputStride) : IntStream.of(w.count() / groups, outputStride);
    plainWeights =
        recipe.strided(weights, LongStream.concat(leading.asLongStream(), inner(w)).toArray());
    anyWeights = recipe.anyLayout(weights, type);
    anyGradient = recipe.anyLayout(weights);
    this.bias = bias == null ? null : recipe.dense(Layout.ROW_MAJOR, bias.count());
  }

  public static void forward(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    forward(recipe, op, whole, false);
  }

  public static void forwardInBfloat16(Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole) {
    forward(recipe, op, whole, true);
  }

  public static void dataGradient(Recipe recipe, Op.ConvolutionDataGradient op) {
    dataGradient(recipe, op, false);
  }

  public static void dataGradientInBfloat16(
      Recipe recipe, Op.ConvolutionDataGradient op, Op.FusedEpilogue whole) {
    dataGradient(recipe, op, true);
    whole.rest().forEach(recipe::include);
  }

  public static void weightGradient(Recipe recipe, Op.ConvolutionWeightGradient op) {
    weightGradient(recipe, op, false);
  }

  public static void weightGradientInBfloat16(Recipe recipe, Op.ConvolutionWeightGradient op) {
    weightGradient(recipe, op, true);
  }

  private static void forward(
      Recipe recipe, Op.Convolution op, Op.FusedEpilogue whole, boolean rounds) {
    var c = new ConvolutionRecipes(recipe, op.filter(), op.x(), op.w(), op.bias(), op.y(), rounds);
    var after = new PostOps(recipe, whole, c.y);
    dnnl_primitive_desc plan = whole.rest().isEmpty() ? c.forwardPlan() : after.plan(c::forward);
    after.execute(
        plan,
        c.factor(plan, DNNL_ARG_SRC, op.x(), c.x),
        recipe.packed(plan, op.w(), c.plainWeights),
        with(DNNL_ARG_BIAS, op.bias()),
        with(DNNL_ARG_DST, op.y()));
  }

  private static void dataGradient(Recipe recipe, Op.ConvolutionDataGradient op, boolean rounds) {
    var c = new ConvolutionRecipes(recipe, op.filter(), op.dx(), op.w(), null, op.dy(), rounds);
    dnnl_primitive_desc plan =
        c.plan(
            pd ->
                dnnl_convolution_backward_data_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    dnnl_convolution_direct,
                    c.x,
                    c.anyWeights,
                    c.yFactor,
                    c.each(Slide::stride),
                    c.gaps(),
                    c.each(Slide::pad),
                    c.each(Slide::pad),
                    c.forwardPlan(),
                    recipe.attributes()));
    recipe.execute(
        plan,
        c.factor(plan, DNNL_ARG_DIFF_DST, op.dy(), c.y),
        recipe.packed(plan, op.w(), c.plainWeights),
        with(DNNL_ARG_DIFF_SRC, op.dx()));
  }

  /**
   * oneDNN's weight gradient of a strided 1x1 kernel lets the threads' scratch areas overlap on
   * channels-last images, and is then wrong now and again. So the pixels are picked out beforehand.
   */
  private static void weightGradient(
      Recipe recipe, Op.ConvolutionWeightGradient op, boolean rounds) {
    Op.Filter filter = op.filter();
    List<Slide> slides = filter.slides();
    Tensor x = op.x();
    boolean picks =
        slides.stream().allMatch(s -> s.kernel() == 1 && s.pad() == 0)
            && slides.stream().anyMatch(s -> s.stride() > 1);
    if (picks) {
      filter = new Op.Filter(Slide.NONE, Slide.NONE, Slide.NONE, filter.groups());
      for (int axis = 2; axis < x.rank(); axis++) {
        x = x.slice(axis, 0, op.dy().dim(axis), slides.get(axis - 2).stride());
      }
    }
    var c =
        new ConvolutionRecipes(
            recipe,
            filter,
            picks ? x.like(new Buffer("picked pixels")) : x,
            op.dw(),
            op.dbias(),
            op.dy(),
            rounds);
    dnnl_primitive_desc plan =
        c.plan(
            pd ->
                dnnl_convolution_backward_weights_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    dnnl_convolution_direct,
                    c.xFactor,
                    c.anyGradient,
                    c.bias,
                    c.yFactor,
                    c.each(Slide::stride),
                    c.gaps(),
                    c.each(Slide::pad),
                    c.each(Slide::pad),
                    c.forwardPlan(),
                    recipe.attributes()));
    Location packed = recipe.temporary(plan, DNNL_ARG_DIFF_WEIGHTS);
    recipe.execute(
        plan,
        picks ? c.picked(plan, x) : c.factor(plan, DNNL_ARG_SRC, x, c.x),
        c.factor(plan, DNNL_ARG_DIFF_DST, op.dy(), c.y),
        with(DNNL_ARG_DIFF_WEIGHTS, packed),
        with(DNNL_ARG_DIFF_BIAS, op.dbias()));
    recipe.reorder(
        wanted(plan, DNNL_ARG_DIFF_WEIGHTS),
        with(DNNL_ARG_FROM, packed),
        c.plainWeights,
        with(DNNL_ARG_TO, op.dw()));
  }

  private dnnl_primitive_desc forwardPlan() {
    return plan(pd -> forward(pd, recipe.attributes()));
  }

  /** Floats are faster than oneDNN's reference code for bfloat16. */
  private dnnl_primitive_desc plan(ToIntFunction<dnnl_primitive_desc> create) {
    return rounds ? recipe.fastPlan(create) : recipe.plan(create);
  }

  private Recipe.Argument factor(
      dnnl_primitive_desc plan, int role, Tensor tensor, dnnl_memory_desc layout) {
    return rounds ? copied(plan, role, tensor, layout) : with(role, tensor);
  }

  private Recipe.Argument copied(
      dnnl_primitive_desc plan, int role, Tensor tensor, dnnl_memory_desc layout) {
    Location copy = recipe.temporary(plan, role);
    recipe.reorder(
        layout, with(DNNL_ARG_FROM, tensor), wanted(plan, role), with(DNNL_ARG_TO, copy));
    return with(role, copy);
  }

  private int forward(dnnl_primitive_desc pd, dnnl_primitive_attr attributes) {
    return dnnl_convolution_forward_primitive_desc_create(
        pd,
        recipe.engine(),
        dnnl_forward_training,
        dnnl_convolution_direct,
        xFactor,
        anyWeights,
        bias,
        y,
        each(Slide::stride),
        gaps(),
        each(Slide::pad),
        each(Slide::pad),
        attributes);
  }

  private Recipe.Argument picked(dnnl_primitive_desc plan, Tensor pixels) {
    long[] strides =
        IntStream.concat(
                IntStream.of(0, 1), IntStream.range(pixels.rank() - slides.size(), pixels.rank()))
            .mapToLong(axis -> pixels.dim(axis) == 1 ? pixels.buffer().size() : pixels.stride(axis))
            .toArray();
    return copied(
        plan,
        DNNL_ARG_SRC,
        pixels,
        recipe.strided(withSpace(pixels, pixels.dim(0), pixels.dim(1)), strides));
  }

  /**
   * Returns the strides of a dense tensor's channels and space. oneDNN wants them even for extent
   * 1.
   */
  private LongStream inner(Tensor t) {
    int step = t.is(Layout.ROW_MAJOR) ? 1 : t.dim(1);
    return LongStream.concat(
        LongStream.of(t.is(Layout.ROW_MAJOR) ? t.shape().count(2, t.rank()) : 1),
        IntStream.range(t.rank() - slides.size(), t.rank())
            .mapToLong(axis -> (long) step * t.shape().count(axis + 1, t.rank())));
  }

  private long[] withSpace(Tensor t, int... leading) {
    IntStream space = IntStream.range(t.rank() - slides.size(), t.rank()).map(t::dim);
    return IntStream.concat(IntStream.of(leading), space).asLongStream().toArray();
  }

  /** oneDNN counts the gaps between taps, so its dilation starts at 0. */
  private long[] gaps() {
    return each(slide -> slide.dilation() - 1);
  }

  private long[] each(ToIntFunction<Slide> value) {
    return slides.stream().mapToInt(value).asLongStream().toArray();
  }
}
