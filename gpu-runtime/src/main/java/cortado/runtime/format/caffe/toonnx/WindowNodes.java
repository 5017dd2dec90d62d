package cortado.runtime.format.caffe.toonnx;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.PoolingAxis;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.schema.Caffe.ConvolutionParameter;
import cortado.runtime.format.schema.Caffe.LRNParameter;
import cortado.runtime.format.schema.Caffe.PoolingParameter;
import cortado.runtime.format.schema.Caffe.SPPParameter;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Exports the layers that work on windows of an image. */
final class WindowNodes {
  private WindowNodes() {}

  static String convolution(Top t, String operator) {
    ConvolutionParameter p = t.options().getConvolutionParam();
    int axes = t.shape().rank() - 2;
    t.require(
        t.axis(p.getAxis()) == 1 && axes > 0,
        "without channels along axis 1 and a spatial axis after them");
    int[] pads =
        p.hasPadH() || p.hasPadW()
            ? new int[] {p.getPadH(), p.getPadW()}
            : perAxis(p.getPadList(), axes, 0);
    return t.graph()
        .op(
            operator,
            Map.of(
                "kernel_shape", t.weights().get(0).shape().axes(2, 2 + axes).dims(),
                "strides",
                    p.hasStrideH()
                        ? new int[] {p.getStrideH(), p.getStrideW()}
                        : perAxis(p.getStrideList(), axes, 1),
                "pads", IntStream.concat(IntStream.of(pads), IntStream.of(pads)).toArray(),
                "dilations", perAxis(p.getDilationList(), axes, 1),
                "group", p.getGroup()),
            t.withWeights(t.bottom(t.index())));
  }

  static String pooling(Top t) {
    PoolingParameter p = t.options().getPoolingParam();
    t.require(t.index() == 0, "with a second top");
    t.require(p.getPool() != PoolingParameter.PoolMethod.STOCHASTIC, "that is stochastic");
    boolean max = p.getPool() == PoolingParameter.PoolMethod.MAX;
    if (p.getGlobalPooling()) {
      return t.map(max ? "GlobalMaxPool" : "GlobalAveragePool");
    }
    Shape x = t.bottomShape(0);
    return pool(
        t,
        t.x(),
        max,
        new PoolingAxis(
            x.dim(2),
            p.hasKernelH() ? p.getKernelH() : p.getKernelSize(),
            p.hasStrideH() ? p.getStrideH() : p.getStride(),
            p.hasPadH() ? p.getPadH() : p.getPad(),
            t.shape().dim(2)),
        new PoolingAxis(
            x.dim(3),
            p.hasKernelW() ? p.getKernelW() : p.getKernelSize(),
            p.hasStrideW() ? p.getStrideW() : p.getStride(),
            p.hasPadW() ? p.getPadW() : p.getPad(),
            t.shape().dim(3)));
  }

  static String spp(Top t) {
    SPPParameter p = t.options().getSppParam();
    t.require(p.getPool() != SPPParameter.PoolMethod.STOCHASTIC, "that is stochastic");
    IntFunction<String> level =
        i ->
            pool(
                t,
                t.x(),
                p.getPool() == SPPParameter.PoolMethod.MAX,
                bins(t.bottomShape(0).dim(2), 1 << i),
                bins(t.bottomShape(0).dim(3), 1 << i));
    return p.getPyramidHeight() == 1
        ? level.apply(0)
        : t.graph()
            .op(
                "Concat",
                Map.of("axis", 1),
                IntStream.range(0, p.getPyramidHeight())
                    .mapToObj(i -> t.graph().op("Flatten", level.apply(i)))
                    .toArray(String[]::new));
  }

  static String lrn(Top t) {
    LRNParameter p = t.options().getLrnParam();
    GraphDraft g = t.graph();
    int size = p.getLocalSize();
    if (p.getNormRegion() == LRNParameter.NormRegion.ACROSS_CHANNELS) {
      return t.map(
          "LRN",
          Map.of("size", size, "alpha", p.getAlpha(), "beta", p.getBeta(), "bias", p.getK()));
    }
    IntFunction<PoolingAxis> along =
        axis -> new PoolingAxis(t.shape().dim(axis), size, 1, size / 2, t.shape().dim(axis));
    String meanSquares = pool(t, t.map("Mul", t.x()), false, along.apply(2), along.apply(3));
    return t.map(
        "Mul", g.op("Pow", g.affine(meanSquares, p.getAlpha(), 1), g.number(-p.getBeta())));
  }

  /**
   * Runtimes disagree on {@code ceil_mode}, so the padding after the image is spelled out instead.
   */
  private static String pool(Top t, String x, boolean max, PoolingAxis down, PoolingAxis across) {
    t.require(
        down.overhang() < down.kernel() && across.overhang() < across.kernel(),
        "with a window that misses the image");
    GraphDraft g = t.graph();
    Map<String, Object> window =
        new HashMap<>(
            Map.of(
                "kernel_shape", new int[] {down.kernel(), across.kernel()},
                "strides", new int[] {down.stride(), across.stride()},
                "pads",
                    new int[] {
                      down.before(), across.before(), down.overhang(), across.overhang()
                    }));
    if (max) {
      return g.op("MaxPool", window, x);
    }
    boolean padded = down.before() > 0 || across.before() > 0;
    window.put("count_include_pad", padded ? 1 : 0);
    String averages = g.op("AveragePool", window, x);
    Function<PoolingAxis, double[]> ratios =
        along ->
            along.ratios(
                new PoolingAxis.Counted(along.before(), padded ? along.overhang() : 0),
                along.byCaffe());
    return PoolingAxis.correction(ratios.apply(down), ratios.apply(across))
        .map(factors -> g.op("Mul", averages, g.floats("divisors", factors)))
        .orElse(averages);
  }

  private static PoolingAxis bins(int extent, int bins) {
    int kernel = (extent + bins - 1) / bins;
    return new PoolingAxis(extent, kernel, kernel, (kernel * bins - extent + 1) / 2, bins);
  }

  private static int[] perAxis(List<Integer> given, int axes, int otherwise) {
    return IntStream.range(0, axes)
        .map(i -> given.isEmpty() ? otherwise : given.get(i % given.size()))
        .toArray();
  }
}
