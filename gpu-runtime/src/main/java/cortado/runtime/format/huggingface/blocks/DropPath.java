package cortado.runtime.format.huggingface.blocks;

import cortado.kernels.Shape;
import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Dropouts;
import java.util.List;

/** Stochastic depth: a dropout that draws once for each row. */
public record DropPath(float ratio) implements Block {
  @Override
  public Role role() {
    return Role.IDENTITY;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0);
    if (!context.training()) {
      return x;
    }
    Value ones = context.tape().filled(1, Shape.ones(x.rank()).with(0, x.dim(0)));
    return x.times(Dropouts.dropout(context, ones, ratio));
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.input(0);
  }
}
