package cortado.runtime.format.huggingface.vision;

import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** Multiplies each token by a learned vector. */
public record LayerScale(int width) implements Block {
  @Override
  public List<Stored> stored(String name) {
    return List.of(Stored.of(name + ".lambda1", width));
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    return context.input(0).times(parameters.get(0).reshape(1, 1, width));
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.graph().op("Mul", onnx.input(0), onnx.parameter(0, "lambda1"));
  }
}
