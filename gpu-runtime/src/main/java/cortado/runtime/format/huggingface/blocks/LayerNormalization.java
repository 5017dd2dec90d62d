package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.Initializer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.nn.Normalization;
import java.util.List;
import java.util.Map;

/** Normalises the last axis. */
public record LayerNormalization(int width, float epsilon) implements Block {
  @Override
  public List<Stored> stored(String name) {
    return List.of(
        new Stored(List.of(name + ".weight"), Shape.of(width), new Initializer.Constant(1)),
        Stored.of(name + ".bias", width));
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0);
    context.combines(x.rank() - 1, x.rank());
    return Normalization.layerNorm(x, x.rank() - 1, parameters.get(0), parameters.get(1), epsilon);
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.graph()
        .op(
            "LayerNormalization",
            Map.of("axis", -1, "epsilon", epsilon),
            onnx.input(0),
            onnx.parameter(0, "weight"),
            onnx.parameter(1, "bias"));
  }
}
