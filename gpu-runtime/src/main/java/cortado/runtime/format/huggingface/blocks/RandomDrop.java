package cortado.runtime.format.huggingface.blocks;

import cortado.runtime.autograd.Value;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Dropouts;
import java.util.List;

/** Dropout. */
public record RandomDrop(float ratio) implements Block {
  @Override
  public String type() {
    return "Dropout";
  }

  @Override
  public Role role() {
    return Role.IDENTITY;
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    return Dropouts.dropout(context, context.input(0), ratio);
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.input(0);
  }
}
