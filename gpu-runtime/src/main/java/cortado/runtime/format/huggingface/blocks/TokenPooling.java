package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.DataType;
import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.nn.Segments;
import java.util.List;
import java.util.Map;

/** Turns each row's tokens into one vector for each mode, side by side. */
public record TokenPooling(List<Mode> modes) implements Block {
  /** The modes of sentence-transformers. */
  public enum Mode {
    FIRST,
    MAX,
    MEAN,
    /** The sum over the square root of the number of tokens. */
    MEAN_SQRT_LENGTH,
    /** The mean with the weights 1, 2, 3 and so on. */
    WEIGHTED_MEAN,
    LAST
  }

  @Override
  public int width(int input) {
    return modes.size() * input;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value offsets = TokenRows.packing(context).offsets();
    Value x = TokenRows.matrix(context.input(0));
    context.poolsTokens();
    return Parts.join(modes.stream().map(mode -> pooled(mode, x, offsets)).toList(), 1);
  }

  private static Value pooled(Mode mode, Value x, Value offsets) {
    return switch (mode) {
      case FIRST -> Segments.pool(x, offsets, Segments.Pooling.FIRST);
      case MAX -> Segments.pool(x, offsets, Segments.Pooling.MAX);
      case MEAN -> Segments.pool(x, offsets, Segments.Pooling.MEAN);
      case LAST -> Segments.pool(x, offsets, Segments.Pooling.LAST);
      case MEAN_SQRT_LENGTH ->
          sum(x, offsets).over(atLeastOne(column(Segments.lengths(offsets))).power(0.5f));
      case WEIGHTED_MEAN -> {
        Value weights = column(Segments.positions(offsets, x.dim(0))).affine(1, 1);
        yield sum(x.times(weights), offsets).over(atLeastOne(sum(weights, offsets)));
      }
    };
  }

  private static Value sum(Value x, Value offsets) {
    return Segments.pool(x, offsets, Segments.Pooling.SUM);
  }

  private static Value column(Value integers) {
    return integers.cast(DataType.FLOAT32).reshape(integers.count(), 1);
  }

  private static Value atLeastOne(Value x) {
    return x.map(UnaryFunction.Kind.CLIP.of(1, Float.POSITIVE_INFINITY));
  }

  @Override
  public String export(OnnxScope onnx) {
    String[] parts = modes.stream().map(mode -> exported(mode, onnx)).toArray(String[]::new);
    return parts.length == 1 ? parts[0] : onnx.graph().op("Concat", Map.of("axis", 1), parts);
  }

  private static String exported(Mode mode, OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    String x = onnx.input(0);
    String given = onnx.mask();
    String mask =
        given == null
            ? g.op(
                "Expand",
                g.number(1),
                g.op(
                    "Concat", Map.of("axis", 0), g.op("Shape", Map.of("end", 2), x), g.integers(1)))
            : onnx.unsqueezed(given, 2);
    String counts = g.op("Mul", g.op("CumSum", mask, g.integer(1)), mask);
    String length = reduced(g, "ReduceSum", mask);
    return switch (mode) {
      case FIRST -> weighted(g, x, g.cast(g.op("Equal", counts, g.number(1)), ElementType.FLOAT));
      case LAST ->
          weighted(
              g, x, g.cast(g.op("Equal", counts, onnx.unsqueezed(length, 1)), ElementType.FLOAT));
      case MAX ->
          reduced(
              g,
              "ReduceMax",
              g.op("Where", g.cast(mask, ElementType.BOOL), x, g.number(-Float.MAX_VALUE)));
      case MEAN -> g.op("Div", weighted(g, x, mask), length);
      case MEAN_SQRT_LENGTH -> g.op("Div", weighted(g, x, mask), g.op("Sqrt", length));
      case WEIGHTED_MEAN -> g.op("Div", weighted(g, x, counts), reduced(g, "ReduceSum", counts));
    };
  }

  private static String weighted(GraphDraft g, String x, String weights) {
    return reduced(g, "ReduceSum", g.op("Mul", x, weights));
  }

  private static String reduced(GraphDraft g, String operator, String x) {
    return g.op(operator, Map.of("keepdims", 0), x, g.integers(1));
  }
}
