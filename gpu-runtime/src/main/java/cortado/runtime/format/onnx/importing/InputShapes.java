package cortado.runtime.format.onnx.importing;

import static java.util.Objects.requireNonNull;

import cortado.kernels.Shape;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.graph.RowShapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Gives every axis of the inputs an extent, as {@link Ports} has them. */
final class InputShapes {
  /** A free axis is declared with the first of these that the graph takes. */
  private static final int[] LENGTHS = {16, 64, 8, 256, 1024, 4096, 16_384, 4, 1};

  private InputShapes() {}

  static OnnxModel settled(OnnxModel model, List<String> rowShapes) {
    OnnxModel sized =
        Ports.map(
            model,
            port -> Nodes.at("input \"" + port.getName() + "\"", () -> sized(port, rowShapes)));
    if (sized.getGraph().getInputList().stream().allMatch(port -> Ports.freeAxis(port) < 0)) {
      return sized;
    }
    IllegalArgumentException first = null;
    for (int length : LENGTHS) {
      OnnxModel tried = Ports.map(sized, port -> withLength(port, length));
      try {
        Trace.of(new Dataflow(tried), 1);
        return tried;
      } catch (IllegalArgumentException e) {
        first = first == null ? e : first;
      }
    }
    throw new IllegalArgumentException(
        "with a length of %d along its free axis, %s. If it takes only one length, give that in inputShapes or --input-shape"
            .formatted(LENGTHS[0], requireNonNull(first).getMessage()),
        first);
  }

  /** Plans the graph for a few lengths, and returns the traces of those that it takes. */
  static List<Trace> atOtherLengths(OnnxModel model) {
    List<Trace> traces = new ArrayList<>();
    for (int length : Arrays.copyOf(LENGTHS, 4)) {
      Trace.ifItFits(Ports.map(model, port -> withLength(port, length)), 1).ifPresent(traces::add);
    }
    return traces;
  }

  private static OnnxPort sized(OnnxPort port, List<String> rowShapes) {
    List<OnnxPort.Axis> axes = new ArrayList<>();
    for (OnnxPort.Axis axis : Ports.axes(port)) {
      boolean free = axis.getExtent() < 0 || !axis.hasExtent();
      axes.add(
          free
              ? Ports.axis(
                  1,
                  axes.isEmpty()
                      ? Ports.BATCH
                      : axis.getSymbol().isEmpty() ? port.getName() + "_length" : axis.getSymbol())
              : Ports.axis(axis.getExtent(), ""));
    }
    OnnxPort declared = Ports.withAxes(port, axes);
    Shape row = RowShapes.of(port.getName(), rowShapes);
    if (row != null) {
      return Ports.withRow(declared, row);
    }
    if (!port.getType().getTensor().hasShape()
        || axes.stream().skip(1).filter(OnnxPort.Axis::hasSymbol).count() > 1) {
      throw new IllegalArgumentException(
          "the file does not fix its shape; expected the shape of one row in inputShapes or"
              + " --input-shape, such as "
              + port.getName()
              + "=3,224,224");
    }
    return declared;
  }

  private static OnnxPort withLength(OnnxPort port, int length) {
    List<OnnxPort.Axis> axes = new ArrayList<>(Ports.axes(port));
    int free = Ports.freeAxis(port);
    if (free > 0) {
      axes.set(free, axes.get(free).toBuilder().setExtent(length).build());
    }
    return Ports.withAxes(port, axes);
  }
}
