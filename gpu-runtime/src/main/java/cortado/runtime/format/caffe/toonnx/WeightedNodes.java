package cortado.runtime.format.caffe.toonnx;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.schema.Caffe.BatchNormParameter;
import cortado.runtime.format.schema.Caffe.InnerProductParameter;
import cortado.runtime.format.schema.Caffe.LayerNormParameter;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.BatchNormalization;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Exports the layers with parameters, apart from convolutions. */
final class WeightedNodes {
  private static final String BATCH_NORM = "BatchNormalization";

  private WeightedNodes() {}

  static String innerProduct(Top t) {
    InnerProductParameter p = t.options().getInnerProductParam();
    GraphDraft g = t.graph();
    int axis = t.axis(p.getAxis());
    String rows =
        axis == 1 && t.bottomShape(0).rank() == 2 ? t.x() : t.map("Flatten", Map.of("axis", axis));
    String product = g.op("Gemm", Map.of("transB", p.getTranspose() ? 0 : 1), t.withWeights(rows));
    return axis == 1 ? product : t.reshaped(product);
  }

  static String embed(Top t) {
    GraphDraft g = t.graph();
    String rows = g.op("Gather", t.parameter(0, "weight", 0), g.cast(t.x(), ElementType.INT64));
    return t.weights().size() == 1 ? rows : g.op("Add", rows, t.parameter(1, "bias", 0));
  }

  static String layerNorm(Top t) {
    LayerNormParameter p = t.options().getLayerNormParam();
    return t.graph()
        .op(
            "LayerNormalization",
            Map.of("axis", t.axis(p.getAxis()), "epsilon", p.getEps()),
            t.withWeights(t.x()));
  }

  static String batchNorm(Top t) {
    BatchNormParameter p = t.options().getBatchNormParam();
    t.require(!p.hasUseGlobalStats() || p.getUseGlobalStats(), "that uses the batch's statistics");
    GraphDraft g = t.graph();
    List<Blob> averages = BatchNormalization.averages(t.weights());
    IntFunction<Blob> filled = value -> Blob.of(t.weights().get(0).shape(), i -> value);
    return t.map(
        BATCH_NORM,
        Map.of("epsilon", p.getEps(), "momentum", p.getMovingAverageFraction()),
        g.floats("fixed_ones", filled.apply(1)),
        g.floats("fixed_zeros", filled.apply(0)),
        g.floats("running_mean", averages.get(0)),
        g.floats("running_var", averages.get(1)));
  }

  /** A BatchNorm and the Scale after it are one node in ONNX. */
  static String scale(Top t) {
    GraphDraft g = t.graph();
    int axis = t.axis(t.options().getScaleParam().getAxis());
    boolean biased = t.options().getScaleParam().getBiasTerm();
    boolean divides = t.options().getScaleParam().getDivide();
    boolean follows =
        t.blueprint().graph().producer(t.node().inputs().get(0)).role() == Role.BATCH_NORM;
    Optional<OnnxNode.Builder> norm = g.producer(t.x()).filter(unused -> follows);
    if (norm.isPresent()
        && biased
        && !divides
        && axis == 1
        && t.bottoms().length == 1
        && operand(t).rank() == 1) {
      List<String> inputs = norm.get().getInputList();
      String joined =
          g.op(
              BATCH_NORM,
              inputs.get(0),
              t.parameter(0, "weight", 0),
              t.parameter(1, "bias", 0),
              inputs.get(3),
              inputs.get(4));
      g.producer(joined).orElseThrow().addAllAttribute(norm.get().getAttributeList());
      return joined;
    }
    String product = t.map(divides ? "Div" : "Mul", spread(t, axis, "weight"));
    return biased
        ? g.op("Add", product, t.parameter(t.weights().size() - 1, "bias", trailing(t, axis)))
        : product;
  }

  static String bias(Top t) {
    return t.map("Add", spread(t, t.axis(t.options().getBiasParam().getAxis()), "bias"));
  }

  /** Returns the second bottom or the first parameter, with the axes that make it broadcast. */
  private static String spread(Top t, int axis, String role) {
    int more = trailing(t, axis);
    if (t.bottoms().length == 1) {
      return t.parameter(0, role, more);
    }
    return more == 0
        ? t.bottom(1)
        : t.graph()
            .op("Unsqueeze", t.bottom(1), t.graph().integers(IntStream.range(-more, 0).toArray()));
  }

  private static int trailing(Top t, int axis) {
    return operand(t).rank() == 0 ? 0 : t.shape().rank() - axis - operand(t).rank();
  }

  private static Shape operand(Top t) {
    return t.bottoms().length == 1 ? t.weights().get(0).shape() : t.bottomShape(1);
  }
}
