package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.UnaryFunction;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** Divides each row by its Euclidean length, or by 1e-12 if that is less. */
public record UnitLength() implements Block {
  private static final float LEAST = 1e-12f;

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    context.combines(1, 2);
    return of(context.input(0));
  }

  public static Value of(Value x) {
    Value squares = x.times(x).sumTo(x.shape().with(1, 1));
    return x.over(
        squares
            .map(UnaryFunction.Kind.CLIP.of(LEAST * LEAST, Float.POSITIVE_INFINITY))
            .map(UnaryFunction.Kind.SQRT.of()));
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    String length = g.op("ReduceL2", onnx.input(0), g.integers(1));
    return g.op("Div", onnx.input(0), g.op("Max", length, g.number(LEAST)));
  }
}
