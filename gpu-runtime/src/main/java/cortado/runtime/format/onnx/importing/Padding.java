package cortado.runtime.format.onnx.importing;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.autograd.Tape;
import cortado.runtime.format.onnx.Dataflow;
import cortado.runtime.format.onnx.OnnxNet;
import cortado.runtime.format.onnx.Ports;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.format.onnx.operators.Interpreter;
import cortado.runtime.format.onnx.operators.Operand;
import cortado.runtime.format.schema.Onnx.OnnxEntry;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.graph.Port;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntToDoubleFunction;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Finds out whether a graph's {@code attention_mask} hides padding from its results. Not every one
 * does: a model may average all tokens, or look for a padding token of its own.
 */
final class Padding {
  private static final int LENGTH = 3;

  /** A stride or a window may treat an even and an odd amount of padding differently. */
  private static final int[] LENGTHS = {LENGTH, LENGTH + 2, LENGTH + 5};

  private static final double TOLERANCE = 1e-4;

  private Padding() {}

  /** Marks a model as masked if a short row gives the same with padding as without. */
  static OnnxModel marked(OnnxModel model) {
    var flow = new Dataflow(model);
    OnnxPort mask = flow.inputs().get(Port.MASK);
    if (mask == null || Ports.freeAxis(mask) < 0 || !hidesPadding(flow)) {
      return model;
    }
    return model.toBuilder().addMetadata(OnnxEntry.newBuilder().setKey(OnnxNet.MASKED)).build();
  }

  /** Computes the row on the host. Each weight is decoded when it is read, and then dropped. */
  private static boolean hidesPadding(Dataflow flow) {
    var interpreter =
        new Interpreter(OnnxFile.opset(flow.model()), new Trace.DryRun(new Tape())).foldingAll();
    List<Map<String, Operand>> trials = new ArrayList<>();
    for (int length : LENGTHS) {
      Map<String, Operand> values = new HashMap<>();
      flow.inputs().forEach((name, port) -> values.put(name, input(port, length)));
      trials.add(values);
    }
    try {
      for (OnnxNode node : flow.nodes()) {
        Map<String, Operand> stored = new HashMap<>();
        Nodes.reads(node).stream()
            .flatMap(name -> flow.stored(name).stream())
            .forEach(tensor -> stored.put(tensor.getName(), Operand.Known.of(tensor)));
        for (Map<String, Operand> values : trials) {
          values.putAll(stored);
          interpreter.run(node, values);
          values.keySet().removeAll(stored.keySet());
        }
        if (!Nodes.outputs(node).stream().allMatch(name -> agree(flow, name, trials))) {
          return false;
        }
      }
      return true;
    } catch (IllegalArgumentException takesNoSuchRow) {
      return false;
    }
  }

  /**
   * Besides the outputs, whatever is pooled over the row has to agree. A label or a saturated
   * probability may hide a difference in this one trial, and a fit may put a new head on it.
   */
  private static boolean agree(Dataflow flow, String name, List<Map<String, Operand>> trials) {
    List<Literal> results = new ArrayList<>();
    for (Map<String, Operand> values : trials) {
      if (!(values.get(name) instanceof Operand.Known known)) {
        return !flow.isOutput(name);
      }
      results.add(known.values());
    }
    Literal plain = results.get(0);
    boolean pooled =
        flow.isComputed(name)
            && plain.type() == DataType.FLOAT32
            && results.stream().allMatch(result -> result.shape().equals(plain.shape()));
    return !(pooled || flow.isOutput(name))
        || results.stream().skip(1).allMatch(padded -> startsAlike(plain, padded));
  }

  /**
   * Tokens count from 3, after the usual special ones. Other integers, such as token types, are 0.
   */
  private static Operand input(OnnxPort port, int length) {
    int free = Ports.freeAxis(port);
    Shape shape = free < 0 ? Ports.shape(port, 1) : Ports.shape(port, 1).with(free, length);
    ElementType type = Ports.type(port);
    IntToDoubleFunction value =
        position ->
            port.getName().equals(Port.MASK)
                ? 1
                : !type.isWhole()
                    ? Math.sin(position + 1.0)
                    : port.getName().equals("input_ids") ? 3 + position : 0;
    IntUnaryOperator position =
        i -> free < 0 ? 0 : i / shape.count(free + 1, shape.rank()) % length;
    return new Operand.Known(
        Literal.of(
            type.held,
            shape,
            i -> position.applyAsInt(i) < LENGTH ? value.applyAsDouble(position.applyAsInt(i)) : 0),
        type);
  }

  /** Compares a result with the corner of the same shape in a larger one. */
  private static boolean startsAlike(Literal plain, Literal padded) {
    Shape small = plain.shape();
    Shape large = padded.shape();
    if (small.rank() != large.rank()
        || IntStream.range(0, small.rank()).anyMatch(axis -> small.dim(axis) > large.dim(axis))) {
      return false;
    }
    double scale =
        IntStream.range(0, small.count()).mapToDouble(i -> Math.abs(plain.get(i))).max().orElse(0);
    return IntStream.range(0, small.count())
        .allMatch(
            i -> {
              int at = 0;
              for (int axis = 0; axis < small.rank(); axis++) {
                at =
                    at * large.dim(axis)
                        + i / small.count(axis + 1, small.rank()) % small.dim(axis);
              }
              return Math.abs(plain.get(i) - padded.get(at)) <= TOLERANCE * scale;
            });
  }
}
