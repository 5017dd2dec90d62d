package cortado.kernels.cpu.onednn;

import static cortado.kernels.cpu.onednn.Recipe.with;
import static cortado.kernels.cpu.x86.Declined.require;
import static org.bytedeco.dnnl.global.dnnl.*;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.Counts;
import org.bytedeco.dnnl.*;

/** LRN, batch normalisation, PReLU and softmax on oneDNN. */
public final class ChannelRecipes {
  private static final int MAX_IMAGES = 64;
  private static final int AFFINE = dnnl_use_scale | dnnl_use_shift;

  private ChannelRecipes() {}

  public static void lrn(Recipe recipe, Op.Lrn op) {
    dnnl_primitive_desc plan =
        lrnPlan(recipe, op.params(), images(recipe, op.x()), dnnl_forward_inference);
    recipe.execute(plan, with(DNNL_ARG_SRC, op.x()), with(DNNL_ARG_DST, op.y()));
  }

  /**
   * oneDNN's fast gradient reads a workspace that only its forward pass fills, so that runs again.
   */
  public static void lrnGradient(Recipe recipe, Op.LrnGradient op) {
    Op.LrnParams r = op.params();
    dnnl_memory_desc x = images(recipe, op.x());
    dnnl_primitive_desc forward = lrnPlan(recipe, r, x, dnnl_forward_training);
    dnnl_primitive_desc backward =
        recipe.fastPlan(
            pd ->
                dnnl_lrn_backward_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    dnnl_lrn_across_channels,
                    x,
                    x,
                    x,
                    r.size(),
                    r.alpha(),
                    r.beta(),
                    r.k(),
                    forward,
                    recipe.attributes()));
    Recipe.Argument workspace =
        with(DNNL_ARG_WORKSPACE, recipe.temporary(forward, DNNL_ARG_WORKSPACE));
    recipe.execute(
        forward,
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_DST, recipe.temporary(forward, DNNL_ARG_DST)),
        workspace);
    recipe.execute(
        backward,
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_DIFF_DST, op.dy()),
        workspace,
        with(DNNL_ARG_DIFF_SRC, op.dx()));
  }

  public static void batchNorm(Recipe recipe, Op.BatchNorm op) {
    recipe.execute(
        batchNormPlan(recipe, op.epsilon(), images(recipe, op.x())),
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_SCALE, op.scale()),
        with(DNNL_ARG_SHIFT, op.shift()),
        with(DNNL_ARG_DST, op.y()),
        with(DNNL_ARG_MEAN, op.mean()),
        with(DNNL_ARG_VARIANCE, op.variance()));
  }

  public static void batchNormGradient(Recipe recipe, Op.BatchNormGradient op) {
    dnnl_memory_desc x = images(recipe, op.x());
    dnnl_primitive_desc forward = batchNormPlan(recipe, op.epsilon(), x);
    recipe.execute(
        recipe.fastPlan(
            pd ->
                dnnl_batch_normalization_backward_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    dnnl_backward,
                    x,
                    x,
                    x,
                    op.epsilon(),
                    AFFINE,
                    forward,
                    recipe.attributes())),
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_MEAN, op.mean()),
        with(DNNL_ARG_SCALE, op.scale()),
        with(DNNL_ARG_DIFF_SCALE, op.dscale()),
        with(DNNL_ARG_DIFF_SHIFT, op.dshift()),
        with(DNNL_ARG_VARIANCE, op.variance()),
        with(DNNL_ARG_DIFF_DST, op.dy()),
        with(DNNL_ARG_DIFF_SRC, op.dx()));
  }

  public static void prelu(Recipe recipe, Op.PRelu op) {
    dnnl_memory_desc x = images(recipe, op.x());
    Layout layout = op.x().dim(2) == 1 ? Layout.CHANNELS_LAST : Layout.ROW_MAJOR;
    require(op.slopes().is(Layout.ROW_MAJOR));
    dnnl_memory_desc slopes = recipe.dense(layout, 1, op.x().dim(1), 1, 1);
    recipe.execute(
        recipe.fastPlan(
            pd ->
                dnnl_prelu_forward_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    dnnl_forward_inference,
                    x,
                    slopes,
                    x,
                    recipe.attributes())),
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_WEIGHTS, op.slopes()),
        with(DNNL_ARG_DST, op.y()));
  }

  public static void softmax(Recipe recipe, Op.Softmax op) {
    recipe.execute(
        softmaxPlan(recipe, plain(recipe, op.x())),
        with(DNNL_ARG_SRC, op.x()),
        with(DNNL_ARG_DST, op.y()));
    FiniteGuard.redoUnlessFinite(recipe, op.x(), op);
  }

  public static void softmaxGradient(Recipe recipe, Op.SoftmaxGradient op) {
    dnnl_memory_desc y = plain(recipe, op.y());
    dnnl_primitive_desc forward = softmaxPlan(recipe, y);
    recipe.execute(
        recipe.fastPlan(
            pd ->
                dnnl_softmax_backward_primitive_desc_create(
                    pd,
                    recipe.engine(),
                    dnnl_softmax_accurate,
                    y,
                    y,
                    y,
                    1,
                    forward,
                    recipe.attributes())),
        with(DNNL_ARG_DST, op.y()),
        with(DNNL_ARG_DIFF_DST, op.dy()),
        with(DNNL_ARG_DIFF_SRC, op.dx()));
  }

  private static dnnl_primitive_desc lrnPlan(
      Recipe recipe, Op.LrnParams r, dnnl_memory_desc x, int purpose) {
    return recipe.fastPlan(
        pd ->
            dnnl_lrn_forward_primitive_desc_create(
                pd,
                recipe.engine(),
                purpose,
                dnnl_lrn_across_channels,
                x,
                x,
                r.size(),
                r.alpha(),
                r.beta(),
                r.k(),
                recipe.attributes()));
  }

  private static dnnl_primitive_desc batchNormPlan(
      Recipe recipe, float epsilon, dnnl_memory_desc x) {
    return recipe.fastPlan(
        pd ->
            dnnl_batch_normalization_forward_primitive_desc_create(
                pd,
                recipe.engine(),
                dnnl_forward_training,
                x,
                x,
                epsilon,
                AFFINE,
                recipe.attributes()));
  }

  private static dnnl_primitive_desc softmaxPlan(Recipe recipe, dnnl_memory_desc x) {
    return recipe.fastPlan(
        pd ->
            dnnl_softmax_forward_primitive_desc_create(
                pd,
                recipe.engine(),
                dnnl_forward_training,
                dnnl_softmax_accurate,
                x,
                x,
                1,
                recipe.attributes()));
  }

  private static dnnl_memory_desc plain(Recipe recipe, Tensor t) {
    return recipe.dense(Layout.ROW_MAJOR, t.dim(0), t.dim(1), t.dim(2));
  }

  /** oneDNN's fast code takes only images, and wants several pixels in each. */
  private static dnnl_memory_desc images(Recipe recipe, Tensor t) {
    if (t.dim(2) > 1) {
      return recipe.dense(Layout.ROW_MAJOR, t.dim(0), t.dim(1), t.dim(2), 1);
    }
    int images = Counts.divisor(t.dim(0), MAX_IMAGES);
    return recipe.dense(Layout.CHANNELS_LAST, images, t.dim(1), t.dim(0) / images, 1);
  }
}
