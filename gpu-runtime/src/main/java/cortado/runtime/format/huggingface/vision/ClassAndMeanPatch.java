package cortado.runtime.format.huggingface.vision;

import cortado.runtime.autograd.Parts;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.LayerContext;
import java.util.List;
import java.util.Map;

/** The class token, and beside it the mean of the other tokens. */
public record ClassAndMeanPatch() implements Block {
  @Override
  public int width(int input) {
    return 2 * input;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0);
    context.combines(1, 3);
    int patches = x.dim(1) - 1;
    List<Value> parts = Parts.cut(x, 1, new int[] {1, patches});
    Value mean = parts.get(1).sumTo(x.shape().with(1, 1)).affine(1f / patches, 0);
    return Parts.join(List.of(parts.get(0), mean), 2).reshape(x.dim(0), 2 * x.dim(2));
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    String one = g.integers(1);
    String first = g.op("Slice", onnx.input(0), g.integers(0), one, one);
    String patches = g.op("Slice", onnx.input(0), one, g.integers(Integer.MAX_VALUE), one);
    String mean = g.op("ReduceMean", patches, one);
    return g.op("Flatten", g.op("Concat", Map.of("axis", 2), first, mean));
  }
}
