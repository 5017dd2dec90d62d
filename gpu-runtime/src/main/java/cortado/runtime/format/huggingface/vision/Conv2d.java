package cortado.runtime.format.huggingface.vision;

import cortado.kernels.Shape;
import cortado.kernels.Slide;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.Affine;
import cortado.runtime.nn.Convolutions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A convolution with weights [outputs, inputs, height, width]. */
public record Conv2d(int inputs, int outputs, Slide down, Slide across, boolean bias)
    implements Block {
  @Override
  public Role role() {
    return Role.CONVOLUTION;
  }

  @Override
  public int width(int input) {
    return outputs;
  }

  @Override
  public List<Stored> stored(String name) {
    Stored weight = Stored.of(name + ".weight", outputs, inputs, down.kernel(), across.kernel());
    return bias ? List.of(weight, Stored.of(name + ".bias", outputs)) : List.of(weight);
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    Value x = context.input(0);
    context.combines(1, 4);
    Affine.Linear convolve =
        (filters, offsets) ->
            Convolutions.convolve(
                Convolutions.filter(List.of(down, across), 1),
                x,
                filters.in(context.filterLayout()),
                offsets,
                slid(x.shape(), down, across).with(1, outputs),
                context.imageLayout());
    Value offsets = bias ? parameters.get(1) : null;
    Value y = convolve.with(parameters.get(0), offsets);
    context.offer(Affine.folding(convolve, parameters.get(0), 0, offsets));
    return y;
  }

  @Override
  public String export(OnnxScope onnx) {
    List<String> operands = new ArrayList<>(List.of(onnx.input(0), onnx.parameter(0, "weight")));
    if (bias) {
      operands.add(onnx.parameter(1, "bias"));
    }
    return onnx.graph().op("Conv", attributes(down, across), operands.toArray(String[]::new));
  }

  /** Returns the shape of images after a window has moved over them. */
  static Shape slid(Shape images, Slide down, Slide across) {
    return images.with(2, places(images.dim(2), down)).with(3, places(images.dim(3), across));
  }

  static Map<String, int[]> attributes(Slide down, Slide across) {
    return Map.of(
        "kernel_shape", new int[] {down.kernel(), across.kernel()},
        "strides", new int[] {down.stride(), across.stride()},
        "pads", new int[] {down.pad(), across.pad(), down.pad(), across.pad()});
  }

  private static int places(int extent, Slide slide) {
    return (extent + 2 * slide.pad() - slide.kernel()) / slide.stride() + 1;
  }
}
