package cortado.kernels.cpu.convolution;

import cortado.kernels.Slide;
import cortado.kernels.cpu.loops.Counts;

/**
 * How Winograd's method cuts one axis of a convolution into tiles.
 *
 * @param step the outputs of a tile
 * @param pad the zeros before the first input
 */
record WinogradAxis(int step, int tiles, int pad) {
  static boolean suits(Slide slide) {
    return (slide.kernel() == 3 || slide.kernel() == 5) && hasUnitSteps(slide);
  }

  /** Whether a data gradient along this axis is a convolution with flipped weights. */
  static boolean hasUnitSteps(Slide slide) {
    return slide.stride() == 1 && slide.dilation() == 1 && slide.pad() < slide.kernel();
  }

  /** With {@code backward}, the axis is that of such a data gradient. */
  static WinogradAxis of(Slide slide, int outputs, boolean backward) {
    int step = Transform.SIZE + 1 - slide.kernel();
    return new WinogradAxis(step, Counts.parts(outputs, step), padOf(slide, backward));
  }

  static int padOf(Slide slide, boolean backward) {
    return backward ? slide.kernel() - 1 - slide.pad() : slide.pad();
  }
}
