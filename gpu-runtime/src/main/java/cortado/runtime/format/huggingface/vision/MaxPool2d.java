package cortado.runtime.format.huggingface.vision;

import cortado.kernels.Op;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Value;
import cortado.runtime.autograd.Windows;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.graph.LayerContext;
import java.util.List;

/** The maximum of each square window. */
public record MaxPool2d(Slide slide) implements Block {
  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0).in(context.imageLayout());
    context.combines(2, 4);
    return Windows.pool(x, new Op.Window(true, slide, slide), Conv2d.slid(x.shape(), slide, slide));
  }

  @Override
  public String export(OnnxScope onnx) {
    return onnx.graph().op("MaxPool", Conv2d.attributes(slide, slide), onnx.input(0));
  }
}
