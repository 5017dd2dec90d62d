package cortado.runtime.format.huggingface.vision;

import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.huggingface.assembly.Assembly;
import cortado.runtime.format.huggingface.assembly.Hidden;
import cortado.runtime.format.huggingface.blocks.Block;
import cortado.runtime.format.huggingface.blocks.OnnxScope;
import cortado.runtime.format.huggingface.blocks.Stored;
import cortado.runtime.format.onnx.export.GraphDraft;
import cortado.runtime.graph.Layer;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.ParameterOptions;
import cortado.runtime.graph.Role;
import cortado.runtime.nn.BatchNormalization;
import java.util.List;
import java.util.Map;

/**
 * The first half of PyTorch's batch norm, which normalises. The second scales and shifts.
 *
 * @param module its name in a checkpoint
 * @param isFrozen whether it normalises by its running statistics in training too
 */
public record BatchNorm2d(String module, int channels, boolean isFrozen) implements Block {
  private static final float EPSILON = 1e-5f;
  private static final float KEPT = 0.9f;

  /** Decayed sums of this weight, 1 / (1 - KEPT), go on as PyTorch's moving averages do. */
  private static final double STEADY = 10;

  /** Adds both halves. */
  public static Hidden add(Assembly net, String module, Hidden x) {
    Hidden normal = net.add(module + "/statistics", new BatchNorm2d(module, x.width(), false), x);
    return net.add(module, new ScaleAndShift(x.width()), normal);
  }

  @Override
  public Role role() {
    return Role.BATCH_NORM;
  }

  @Override
  public Layer frozen() {
    return new BatchNorm2d(module, channels, true);
  }

  @Override
  public List<Stored> stored(String name) {
    return List.of(
        Stored.of(module + ".running_mean", channels),
        Stored.of(module + ".running_var", channels));
  }

  @Override
  public List<Blob> fromStored(List<Blob> averages) {
    return BatchNormalization.sums(averages.get(0), averages.get(1), STEADY);
  }

  @Override
  public List<Blob> toStored(List<Blob> sums) {
    return BatchNormalization.averages(sums);
  }

  /** {@link BatchNormalization} declares the sums. */
  @Override
  public List<Value> declare(LayerContext context) {
    return List.of();
  }

  @Override
  public List<ParameterOptions> parameters() {
    return List.of();
  }

  @Override
  public Value forward(LayerContext context, List<Value> parameters) {
    return BatchNormalization.of(
        context, context.input(0), EPSILON, KEPT, isFrozen || !context.training());
  }

  @Override
  public String export(OnnxScope onnx) {
    GraphDraft g = onnx.graph();
    List<Blob> averages = toStored(List.of(onnx.blob(0), onnx.blob(1), onnx.blob(2)));
    return g.op(
        "BatchNormalization",
        Map.of("epsilon", EPSILON),
        onnx.input(0),
        g.floats("ones", Blob.of(Shape.of(channels), i -> 1)),
        g.floats("zeros", Blob.zeros(Shape.of(channels))),
        g.floats("running_mean", averages.get(0)),
        g.floats("running_var", averages.get(1)));
  }

  private record ScaleAndShift(int channels) implements Block {
    @Override
    public List<Stored> stored(String name) {
      return List.of(Stored.of(name + ".weight", channels), Stored.of(name + ".bias", channels));
    }

    @Override
    public Value forward(LayerContext context, List<Value> parameters) {
      Value scale = parameters.get(0);
      Value shift = parameters.get(1);
      Shape spread = Shape.of(1, channels, 1, 1);
      return context
          .rescaled(scale, shift)
          .orElseGet(
              () -> context.input(0).times(scale.reshape(spread)).plus(shift.reshape(spread)));
    }

    /** Takes the place of the ones and zeros in the first half's node. */
    @Override
    public String export(OnnxScope onnx) {
      onnx.graph()
          .producer(onnx.input(0))
          .orElseThrow()
          .setInput(1, onnx.parameter(0, "weight"))
          .setInput(2, onnx.parameter(1, "bias"));
      return onnx.input(0);
    }
  }
}
