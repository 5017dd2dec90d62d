package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.BadInputException;
import cortado.runtime.Weights;
import cortado.runtime.format.caffe.CaffeNet;
import cortado.runtime.format.onnx.file.Ancestry;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.file.OnnxFile;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxModel;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import cortado.runtime.format.schema.Onnx.OnnxPort;
import cortado.runtime.format.schema.Onnx.OnnxTensor;
import cortado.runtime.graph.RowShapes;
import cortado.runtime.graph.TrainedNet;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Converts an ONNX model to the net and weights that a prototxt and a caffemodel would give. */
public final class CaffeFromOnnx {
  private final String file;
  private final long opset;
  private final ConstantBudget constants;
  private final NetDraft net;
  private final Map<String, OnnxTensor> stored = new HashMap<>();
  private final Map<String, Term> terms = new HashMap<>();

  private CaffeFromOnnx(String file, long opset) {
    this.file = file;
    this.opset = opset;
    constants = new ConstantBudget();
    net = new NetDraft(file);
  }

  /**
   * Converts a model whose data is at hand.
   *
   * @param rowShapes entries such as {@code input=3,224,224}, which replace the shapes in the file.
   *     Those that name none of its inputs are left alone.
   */
  public static TrainedNet net(String file, OnnxModel model, List<String> rowShapes) {
    return new CaffeFromOnnx(file, OnnxFile.opset(model))
        .convert(model.getGraph(), rowShapes, true);
  }

  /** Returns a converted net as checkpoints of version 1 have it, with Caffe's own ArgMax. */
  public static CaffeNet withCaffeTies(CaffeNet net) {
    return net.map(
        located ->
            located.layer().hasArgmaxParam()
                ? located.edited(edit -> edit.getArgmaxParamBuilder().clearSelectLastIndex())
                : located);
  }

  /** Converts weights for another net, whose {@code rowShapes} only fill this one's free axes. */
  public static Weights weights(String file, OnnxModel model, List<String> rowShapes) {
    return new CaffeFromOnnx(file, OnnxFile.opset(model))
        .convert(model.getGraph(), rowShapes, false)
        .weights();
  }

  private TrainedNet convert(OnnxGraph graph, List<String> rowShapes, boolean resize) {
    graph.getInitializerList().forEach(tensor -> stored.put(tensor.getName(), tensor));
    // Older exporters list the weights among the inputs.
    List<OnnxPort> inputs =
        graph.getInputList().stream()
            .filter(input -> !stored.containsKey(input.getName()))
            .toList();
    List<OnnxNode> nodes = Ancestry.of(graph.getNodeList(), graph.getOutputList());
    boolean oneRow =
        inputs.stream().anyMatch(input -> extents(input).limit(1).anyMatch(rows -> rows == 1));
    var classifier = new NodeClassifier(file, nodes, stored::containsKey, oneRow);
    for (OnnxPort input : inputs) {
      String name = input.getName();
      terms.put(name, at("input \"" + name + "\"", () -> input(input, rowShapes, resize)));
    }

    boolean freeBatch =
        inputs.stream().allMatch(input -> extents(input).limit(1).allMatch(rows -> rows <= 0));
    BatchSizeUses batchSize = freeBatch ? new BatchSizeUses(this::term) : null;
    for (OnnxNode node : nodes) {
      String place = Nodes.label(node) + " (" + node.getOperator() + ")";
      var call =
          new NodeConversion(
              node, file + ": " + place, opset, classifier, constants, net, this::term);
      terms.put(node.getOutput(0), at(place, () -> imported(call, batchSize)));
    }
    Map<String, Term.Flow> outputs = new LinkedHashMap<>();
    for (OnnxPort output : graph.getOutputList()) {
      String place = "output \"" + output.getName() + "\"";
      if (!(at(place, () -> term(output.getName())) instanceof Term.Flow flow)) {
        throw new BadInputException(
            file + ": " + place + " is a constant; expected values that come from the inputs");
      }
      outputs.put(output.getName(), flow);
    }
    net.outputs(outputs);
    return net.finished(graph.getName());
  }

  private Term imported(NodeConversion call, @Nullable BatchSizeUses batchSize) {
    Conversions.Operator operator = call.graph.operator(call.node);
    Term result = operator.apply(call);
    call.requireAllUnderstood();
    if (batchSize != null) {
      batchSize.check(call, operator, result);
    }
    LayerNames.give(call, net);
    return result;
  }

  private Term term(String name) {
    OnnxTensor tensor = stored.get(name);
    if (tensor != null && !terms.containsKey(name)) {
      terms.put(name, at("tensor \"" + name + "\"", () -> constants.decode(tensor).named(name)));
    }
    Term term = terms.get(name);
    if (term == null) {
      throw new IllegalArgumentException(
          "it reads \""
              + name
              + "\"; expected an input, a stored tensor or the first output of an earlier node");
    }
    return term;
  }

  /** A free batch axis is declared as one row. */
  private Term.Flow input(OnnxPort input, List<String> rowShapes, boolean resize) {
    ElementType type = ElementType.of(input.getType().getTensor().getElementType());
    long[] dims = extents(input).toArray();
    Shape rows = Shape.checked(dims.length > 0 ? Math.max(dims[0], 1) : 1);
    Shape row = RowShapes.of(input.getName(), rowShapes);
    boolean fixed = dims.length > 0 && Arrays.stream(dims).skip(1).allMatch(dim -> dim > 0);
    if (fixed && (row == null || !resize)) {
      row = Shape.checked(Arrays.copyOfRange(dims, 1, dims.length));
    }
    if (row == null) {
      throw new IllegalArgumentException(
          "the file does not fix its shape; expected the shape of one row in inputShapes or"
              + " --input-shape, such as "
              + input.getName()
              + "=3,224,224");
    }
    return net.input(input.getName(), rows.concat(row), type);
  }

  /** Returns an input's extents. That of a free axis is 0 or less. */
  private static LongStream extents(OnnxPort input) {
    return input.getType().getTensor().getShape().getAxisList().stream()
        .mapToLong(OnnxPort.Axis::getExtent);
  }

  /** Adds the file and the place to a problem. */
  private <T> T at(String place, Supplier<T> work) {
    return OnnxFile.in(file + ": " + place, work);
  }
}
