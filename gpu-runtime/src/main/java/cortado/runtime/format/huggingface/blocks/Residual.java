package cortado.runtime.format.huggingface.blocks;

import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** The sum of its two inputs. */
public record Residual() implements Block {
  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    return context.input(0).plus(context.input(1));
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.graph().op("Add", onnx.input(0), onnx.input(1));
  }
}
