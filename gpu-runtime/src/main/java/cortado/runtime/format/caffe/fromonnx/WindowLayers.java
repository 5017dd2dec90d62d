package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.PoolingAxis;
import cortado.runtime.format.caffe.fromonnx.Term.Constant;
import cortado.runtime.format.caffe.fromonnx.Term.Flow;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import cortado.runtime.format.schema.Caffe.PoolingParameter;
import cortado.runtime.format.schema.Caffe.ReductionParameter;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Imports the operators on windows of an image: convolution, pooling, LRN and reductions. */
final class WindowLayers {
  private WindowLayers() {}

  static Flow convolution(NodeConversion c, boolean transposed) {
    Constant filters = c.constant(1);
    Shape shape = filters.shape();
    NodeConversion.require(
        shape.rank() > 2, "its weights have shape " + shape + "; expected at least three axes");
    int[] kernel = shape.axes(2, shape.rank()).dims();
    int[] strides = perAxis(c, "strides", kernel.length, 1);
    int[] dilations = perAxis(c, "dilations", kernel.length, 1);
    c.ignore("kernel_shape");
    int[] pads =
        transposed ? perAxis(c, "pads", 2 * kernel.length, 0) : pads(c, kernel, strides, dilations);
    NodeConversion.require(
        Arrays.equals(pads, 0, kernel.length, pads, kernel.length, pads.length),
        "it has the pads "
            + Arrays.toString(pads)
            + "; expected the same on both sides of an axis");
    NodeConversion.require(
        !transposed
            || (autoPad(c).equals("NOTSET")
                && IntStream.of(c.integers("output_padding")).allMatch(pad -> pad == 0)),
        "it has output_padding or auto_pad; expected neither");
    int groups = c.integer("group", 1);
    // Unless it optimises, the dynamo exporter computes a bias of zeros for a convolution without
    // one.
    boolean biased =
        c.has(2)
            && (!c.constant(2).name().isEmpty()
                || IntStream.range(0, c.constant(2).shape().count())
                    .anyMatch(i -> c.constant(2).at(i) != 0));
    return c.layer(
        transposed ? "Deconvolution" : "Convolution",
        l ->
            l.getConvolutionParamBuilder()
                .setNumOutput(transposed ? shape.dim(1) * groups : shape.dim(0))
                .setBiasTerm(biased)
                .setGroup(groups)
                .addAllKernelSize(brief(kernel))
                .addAllStride(brief(strides))
                .addAllDilation(brief(dilations))
                .addAllPad(brief(Arrays.copyOf(pads, kernel.length))),
        biased ? List.of(filters, c.constant(2)) : List.of(filters),
        c.flow(0));
  }

  /**
   * Padding after the image only decides the number of windows, so one of Caffe's two ways to round
   * has to give it.
   */
  static Term pool(NodeConversion c, boolean max) {
    Shape x = images(c);
    int[] kernel = perAxis(c, "kernel_shape", 2, 0);
    int[] strides = perAxis(c, "strides", 2, 1);
    int[] dilations = perAxis(c, "dilations", 2, 1);
    NodeConversion.require(
        dilations[0] == 1 && dilations[1] == 1, "its windows are dilated; expected dilations of 1");
    int[] pads = pads(c, kernel, strides, dilations);
    boolean roundsUp = c.integer("ceil_mode", 0) != 0;
    boolean countsPads = c.integer("count_include_pad", 0) != 0;
    c.ignore("storage_order");
    List<PoolingAxis> axes = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      int extent = x.dim(2 + i);
      int windows =
          Math.floorDiv(
                  extent + pads[i] + pads[2 + i] - kernel[i] + (roundsUp ? strides[i] - 1 : 0),
                  strides[i])
              + 1;
      axes.add(
          new PoolingAxis(
              extent,
              kernel[i],
              strides[i],
              pads[i],
              (windows - 1L) * strides[i] >= extent + pads[i] ? windows - 1 : windows));
    }
    boolean ceil = axes.stream().anyMatch(axis -> axis.overhang() > axis.before());
    Flow y =
        c.layer(
            "Pooling",
            l ->
                pooling(l, max)
                    .setRoundMode(
                        ceil ? PoolingParameter.RoundMode.CEIL : PoolingParameter.RoundMode.FLOOR)
                    .setKernelH(kernel[0])
                    .setKernelW(kernel[1])
                    .setStrideH(strides[0])
                    .setStrideW(strides[1])
                    .setPadH(pads[0])
                    .setPadW(pads[1]),
            c.flow(0));
    Shape wanted = x.with(2, axes.get(0).windows()).with(3, axes.get(1).windows());
    NodeConversion.require(
        y.shape().equals(wanted),
        "its pads %s give %s, and Caffe's pooling gives %s; expected the same pads on both sides of an axis"
            .formatted(Arrays.toString(pads), wanted, y.shape()));
    IntFunction<double[]> ratios =
        i ->
            axes.get(i)
                .ratios(
                    axes.get(i).byCaffe(),
                    countsPads
                        ? new PoolingAxis.Counted(pads[i], pads[2 + i])
                        : new PoolingAxis.Counted(0, 0));
    if (max) {
      return y;
    }
    c.constants.reserved(wanted.axes(2, 4));
    return PoolingAxis.correction(ratios.apply(0), ratios.apply(1))
        .map(
            factors -> ArithmeticLayers.product(c, y, new Constant(factors, ElementType.FLOAT, "")))
        .orElse(y);
  }

  static Flow global(NodeConversion c, boolean max) {
    return c.layer("Pooling", l -> pooling(l, max).setGlobalPooling(true), c.flow(0));
  }

  /** The mean of each plane is global pooling, as the dynamo exporter writes it. */
  static Flow reduction(NodeConversion c, ReductionParameter.ReductionOp operation) {
    Shape x = c.flow(0).shape();
    Set<Integer> axes = Reshaping.axes(c, x.rank());
    int first = x.rank() - axes.size();
    c.ignore("noop_with_empty_axes");
    NodeConversion.require(
        !axes.isEmpty() && Collections.min(axes) == first && first > 0,
        "it reduces the axes " + axes + " of " + x + "; expected the last axes of a row");
    boolean mean = operation == ReductionParameter.ReductionOp.MEAN;
    NodeConversion.require(!mean || !c.flow(0).whole(), "it averages integers; expected floats");
    Flow y =
        mean && x.rank() == 4 && first == 2
            ? global(c, false)
            : c.layer(
                "Reduction",
                l -> l.getReductionParamBuilder().setOperation(operation).setAxis(first),
                c.flow(0));
    return Reshaping.to(
        c, y, x.axes(0, first).concat(Shape.ones(c.integer("keepdims", 1) == 0 ? 0 : axes.size())));
  }

  static Flow lrn(NodeConversion c) {
    return c.layer(
        "LRN",
        l ->
            l.getLrnParamBuilder()
                .setLocalSize(c.integer("size", 0))
                .setAlpha(c.number("alpha", 1e-4f))
                .setBeta(c.number("beta", 0.75f))
                .setK(c.number("bias", 1)),
        c.flow(0));
  }

  private static PoolingParameter.Builder pooling(LayerParameter.Builder layer, boolean max) {
    return layer
        .getPoolingParamBuilder()
        .setPool(max ? PoolingParameter.PoolMethod.MAX : PoolingParameter.PoolMethod.AVE);
  }

  private static Shape images(NodeConversion c) {
    Shape x = c.flow(0).shape();
    NodeConversion.require(
        x.rank() == 4, "it pools " + x + "; expected rows, channels, height and width");
    return x;
  }

  private static String autoPad(NodeConversion c) {
    return c.attribute("auto_pad").map(OnnxAttribute::getText).orElse("NOTSET");
  }

  /** Returns the padding before each axis, and then that after each. */
  private static int[] pads(NodeConversion c, int[] kernel, int[] strides, int[] dilations) {
    Shape x = c.flow(0).shape();
    int axes = kernel.length;
    NodeConversion.require(
        x.rank() == axes + 2,
        "it slides along " + axes + " axes of " + x + "; expected all but the first two");
    int[] pads = perAxis(c, "pads", 2 * axes, 0);
    for (int i = 0; i < axes && autoPad(c).startsWith("SAME"); i++) {
      int total = Math.max((kernel[i] - 1) * dilations[i] - (x.dim(2 + i) - 1) % strides[i], 0);
      pads[i] = autoPad(c).equals("SAME_UPPER") ? total / 2 : total - total / 2;
      pads[axes + i] = total - pads[i];
    }
    return pads;
  }

  /** {@code least} is also the default. */
  private static int[] perAxis(NodeConversion c, String name, int count, int least) {
    int[] given = c.integers(name);
    NodeConversion.require(
        given.length == 0
            || (given.length == count && IntStream.of(given).allMatch(value -> value >= least)),
        "its %s are %s; expected %d values of at least %d"
            .formatted(name, Arrays.toString(given), count, least));
    return given.length > 0 ? given : IntStream.range(0, count).map(i -> least).toArray();
  }

  /** One value stands for all axes. */
  private static List<Integer> brief(int[] values) {
    return IntStream.of(values)
        .limit(IntStream.of(values).distinct().count() == 1 ? 1 : values.length)
        .boxed()
        .toList();
  }
}
