package cortado.runtime.format.huggingface.vision;

import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.Nonlinearity;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** {@code silu(a) b}, for the two halves of each token. */
public record SwiGlu() implements Block {
  @Override
  public int width(int input) {
    return input / 2;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    context.combines(2, 3);
    List<Value> halves = Parts.cutEvenly(context.input(0), 2, 2);
    return Nonlinearity.SILU.of(halves.get(0)).times(halves.get(1));
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    List<String> halves = g.split(onnx.input(0), 2, 2);
    return g.op("Mul", Nonlinearity.SILU.of(g, halves.get(0)), halves.get(1));
  }
}
