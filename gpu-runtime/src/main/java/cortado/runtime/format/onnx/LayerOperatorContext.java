package cortado.runtime.format.onnx;

import cortado.kernels.Layout;
import cortado.kernels.Tensor;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.operators.OperatorContext;
import cortado.runtime.graph.LayerContext;
import cortado.runtime.graph.Rescaler;
import cortado.runtime.nn.Dropouts;
import java.util.ArrayList;
import java.util.List;

/**
 * The program as a layer's operator sees it. The programs of all shapes share one layout of the
 * report, so a layer has to take the same number of fault flags in each.
 */
final class LayerOperatorContext implements OperatorContext {
  /** A branch or a loop takes so many, whatever its course. Further ranges share the last. */
  private static final int FLAGS_OF_BODIES = 4;

  /** What the nodes that are planned are to their layer. */
  enum Part {
    PRELUDE,
    NODE,
    BODIES
  }

  private final LayerContext layer;
  private final Part part;
  private final List<Range> ranges = new ArrayList<>();
  private final List<Tensor> flags = new ArrayList<>();

  LayerOperatorContext(LayerContext layer, Part part) {
    this.layer = layer;
    this.part = part;
  }

  @Override
  public Tape tape() {
    return layer.tape();
  }

  @Override
  public Tensor fault(Range range) {
    if (part == Part.BODIES && ranges.contains(range)) {
      return flags.get(ranges.indexOf(range));
    }
    if (part != Part.BODIES || flags.size() < FLAGS_OF_BODIES) {
      ranges.add(range);
      flags.add(layer.fault(range.what(), range.least(), range.limit()));
    }
    return flags.get(flags.size() - 1);
  }

  /** Takes the flags that this shape has had no use for. */
  void finish() {
    for (int i = flags.size(); part == Part.BODIES && i < FLAGS_OF_BODIES; i++) {
      layer.indexFault("index", 1);
    }
  }

  @Override
  public Layout imageLayout() {
    return layer.imageLayout();
  }

  @Override
  public Layout filterLayout() {
    return layer.filterLayout();
  }

  @Override
  public Value dropout(Value x, float ratio) {
    return Dropouts.dropout(layer, x, ratio);
  }

  @Override
  public void offer(Rescaler rescaler) {
    if (part == Part.NODE) {
      layer.offer(rescaler);
    }
  }
}
