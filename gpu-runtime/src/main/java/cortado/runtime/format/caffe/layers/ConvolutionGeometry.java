package cortado.runtime.format.caffe.layers;

import cortado.kernels.Layout;
import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.schema.Caffe.ConvolutionParameter;
import cortado.runtime.nn.Convolutions;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What a {@code convolution_param} says about a bottom: its channel axis and a slide for each later
 * axis.
 */
record ConvolutionGeometry(int axis, List<Slide> slides, int groups) {
  private static final int MAX_SPATIAL_AXES = Convolutions.MAX_SPATIAL_AXES;

  static ConvolutionGeometry of(CaffeContext context) {
    ConvolutionParameter p = context.options().getConvolutionParam();
    context.requireEqualShapes();
    Value x = context.bottom(0);
    int axis = context.axis("axis", p.getAxis(), x);
    int spatial = x.rank() - axis - 1;
    context.require(
        spatial <= MAX_SPATIAL_AXES,
        "the bottom "
            + x.shape()
            + " has "
            + spatial
            + " spatial axes; the limit is "
            + MAX_SPATIAL_AXES);
    context.require(
        p.getKernelSizeCount() > 0 || p.hasKernelH() || p.hasKernelW() || spatial == 0,
        "it has no kernel_size; expected that, or kernel_h and kernel_w");
    int[] kernel =
        perAxis(
            context,
            "kernel_size",
            1,
            spatial,
            p.getKernelSizeList(),
            p.hasKernelH() || p.hasKernelW(),
            p.getKernelH(),
            p.getKernelW());
    int[] stride =
        perAxis(
            context,
            "stride",
            1,
            spatial,
            p.getStrideList(),
            p.hasStrideH() || p.hasStrideW(),
            p.getStrideH(),
            p.getStrideW());
    int[] pad =
        perAxis(
            context,
            "pad",
            0,
            spatial,
            p.getPadList(),
            p.hasPadH() || p.hasPadW(),
            p.getPadH(),
            p.getPadW());
    int[] dilation = perAxis(context, "dilation", 1, spatial, p.getDilationList(), false, 1, 1);
    context.combines(axis, x.rank());
    List<Slide> slides =
        IntStream.range(0, spatial)
            .mapToObj(i -> new Slide(kernel[i], stride[i], pad[i], dilation[i]))
            .toList();
    return new ConvolutionGeometry(axis, slides, context.atLeast(1, "group", p.getGroup()));
  }

  /** Returns the spatial extents after convolving {@code x}, rounded down. */
  Shape outputs(CaffeContext context, Shape x) {
    long[] extents = new long[slides.size()];
    for (int i = 0; i < extents.length; i++) {
      Slide slide = slides.get(i);
      long padded = x.dim(axis + 1 + i) + 2L * slide.pad();
      context.require(
          padded <= Integer.MAX_VALUE,
          "pad is " + slide.pad() + "; a padded axis must stay below 2^31");
      context.require(
          reach(slide) <= padded,
          "the kernel spans %d along axis %d of the bottom %s; expected at most the padded extent, %d"
              .formatted(reach(slide), axis + 1 + i, x, padded));
      extents[i] = (padded - reach(slide)) / slide.stride() + 1;
    }
    return Shape.checked(extents);
  }

  /** Returns the least spatial extents that convolve to those of {@code x}. */
  Shape inputs(CaffeContext context, Shape x) {
    long[] extents = new long[slides.size()];
    for (int i = 0; i < extents.length; i++) {
      Slide slide = slides.get(i);
      long padded = (x.dim(axis + 1 + i) - 1L) * slide.stride() + reach(slide);
      context.require(
          padded <= Integer.MAX_VALUE,
          "axis " + (axis + 1 + i) + " would grow to " + padded + "; it must stay below 2^31");
      context.require(
          2L * slide.pad() < padded,
          "pad is %d along axis %d of the bottom %s; expected less than half the unpadded top's %d"
              .formatted(slide.pad(), axis + 1 + i, x, padded));
      extents[i] = padded - 2L * slide.pad();
    }
    return Shape.checked(extents);
  }

  /** Returns a bottom's shape with other channels and spatial extents. */
  Shape top(Shape x, int channels, Shape extents) {
    return x.axes(0, axis).concat(Shape.of(channels)).concat(extents);
  }

  private static long reach(Slide slide) {
    return (slide.kernel() - 1L) * slide.dilation() + 1;
  }

  Shape kernel() {
    return Shape.of(slides.stream().mapToInt(Slide::kernel).toArray());
  }

  /** Returns the channels in each group. */
  int perGroup(CaffeContext context, String what, int channels) {
    context.require(
        channels % groups == 0,
        what + " is " + channels + "; expected a multiple of group, " + groups);
    return channels / groups;
  }

  Op.Filter filter() {
    return Convolutions.filter(slides, groups);
  }

  /**
   * Returns the five axes that kernels take, for a shape that ends in channels and spatial axes.
   */
  Shape fiveAxes(Shape shape) {
    int channels = shape.rank() - slides.size() - 1;
    return Shape.of(shape.count(0, channels), shape.dim(channels))
        .concat(Shape.ones(MAX_SPATIAL_AXES - slides.size()))
        .concat(shape.axes(channels + 1, shape.rank()));
  }

  /** Returns a bottom as five-axis images in a layout. */
  Value images(Value bottom, Layout layout) {
    return (axis == 1 ? bottom.in(layout) : bottom).reshape(fiveAxes(bottom.shape())).in(layout);
  }

  /** An option is given once for all axes, once for each, or as a pair of _h and _w fields. */
  private static int[] perAxis(
      CaffeContext context,
      String option,
      int min,
      int axes,
      List<Integer> given,
      boolean paired,
      int height,
      int width) {
    String pair = option.replace("_size", "");
    if (paired) {
      context.require(
          given.isEmpty(),
          "it has both " + option + " and " + pair + "_h or " + pair + "_w; expected one form");
      context.require(
          axes == 2,
          pair + "_h and " + pair + "_w need 2 spatial axes, but the bottom has " + axes);
      return new int[] {
        context.atLeast(min, pair + "_h", height), context.atLeast(min, pair + "_w", width)
      };
    }
    context.require(
        given.size() <= 1 || given.size() == axes,
        option
            + " is given "
            + given.size()
            + " times; expected once, or once for each of "
            + axes
            + " spatial axes");
    return IntStream.range(0, axes)
        .map(i -> given.isEmpty() ? min : context.atLeast(min, option, given.get(i % given.size())))
        .toArray();
  }
}
