package cortado.kernels.cpu.routines;

import cortado.kernels.Buffer;
import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.kernels.Tensor;
import cortado.kernels.cpu.loops.Counts;
import cortado.kernels.cpu.onednn.GeneralRecipes;
import cortado.kernels.cpu.onednn.Recipe;
import cortado.kernels.cpu.x86.Location;
import cortado.kernels.cpu.x86.VectorWidth;

/** What all generated convolutions share. They take only images with a depth of 1. */
public final class Convolution2d {
  private Convolution2d() {}

  /**
   * Whether a convolution is of flat, channels-last images, in one group and with enough outputs.
   */
  public static boolean suits(Op.Filter filter, Tensor x, Tensor y) {
    return filter.groups() == 1
        && filter.depth().equals(Slide.NONE)
        && x.dim(2) == 1
        && x.is(Layout.CHANNELS_LAST)
        && y.is(Layout.CHANNELS_LAST)
        && y.dim(1) >= VectorWidth.NARROW.lanes;
  }

  /** Whether so many pieces leave the threads idle for at most a quarter of the time. */
  public static boolean keepsBusy(Recipe recipe, int pieces) {
    return 4L * pieces >= 3L * Counts.parts(pieces, recipe.threads()) * recipe.threads();
  }

  /** Returns channels-last images, or a 1x1 filter, with a row for each pixel. */
  public static Tensor matrix(Tensor image) {
    int channels = image.dim(1);
    return image.permute(0, 2, 3, 4, 1).reshape(Shape.of(image.count() / channels, channels));
  }

  /** Appends a copy of the weights as [tap, input, output], and returns its place. */
  public static Location byTap(Recipe recipe, Tensor w) {
    Location plain = recipe.scratch(w.count());
    byTap(recipe, w, plain);
    return plain;
  }

  /** Likewise, but only once for constant weights. */
  public static Location preparedByTap(Recipe recipe, Tensor w) {
    return recipe.prepared(w, "by tap", w.count(), (into, place) -> byTap(into, w, place));
  }

  private static void byTap(Recipe recipe, Tensor w, Location target) {
    GeneralRecipes.copy(recipe, w, Location.of(w), tapMajor(w), target);
  }

  /** Appends the opposite copy. */
  public static void fromTaps(Recipe recipe, Location plain, Tensor w) {
    GeneralRecipes.copy(recipe, tapMajor(w), plain, w, Location.of(w));
  }

  public static void biasGradient(Recipe recipe, Op.ConvolutionWeightGradient op) {
    if (op.dbias() != null) {
      ChannelRoutines.columnSums(recipe, op.dy(), op.dbias());
    }
  }

  private static Tensor tapMajor(Tensor w) {
    return Tensor.of(new Buffer("weights by tap"), 0, w.permute(2, 3, 4, 1, 0).shape())
        .permute(4, 3, 0, 1, 2);
  }
}
