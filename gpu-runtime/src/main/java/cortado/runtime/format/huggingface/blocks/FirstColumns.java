package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** Keeps the start of each row, as a Matryoshka embedding is shortened. */
public record FirstColumns(int count) implements Block {
  @Override
  public int width(int input) {
    return count;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    context.combines(1, 2);
    return Parts.slice(context.input(0), 1, 0, count, 1);
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.graph().block(onnx.input(0), Shape.of(1, count), 0);
  }
}
