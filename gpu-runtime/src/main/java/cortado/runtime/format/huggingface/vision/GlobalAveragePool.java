package cortado.runtime.format.huggingface.vision;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** The mean of each channel of an image, as [rows, channels]. */
public record GlobalAveragePool() implements Block {
  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0).in(context.imageLayout());
    context.combines(1, 4);
    var all = new Op.Window(false, new Slide(x.dim(2), 1, 0, 1), new Slide(x.dim(3), 1, 0, 1));
    return Windows.pool(x, all, Shape.of(x.dim(0), x.dim(1), 1, 1)).reshape(x.dim(0), x.dim(1));
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.graph().op("Flatten", onnx.graph().op("GlobalAveragePool", onnx.input(0)));
  }
}
