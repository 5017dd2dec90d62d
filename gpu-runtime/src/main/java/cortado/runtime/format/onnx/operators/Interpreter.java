package cortado.runtime.format.onnx.operators;

import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.kernels.Tensor;
import cortado.runtime.BadInputException;
import cortado.runtime.autograd.HostEvaluator;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Writes nodes into a program. A node whose inputs are all known is instead computed at once, by
 * the same operator on a tape of its own. That is all there is to shape arithmetic.
 */
public final class Interpreter {
  /** A larger result is left to the program, which computes it faster and keeps no copy. */
  private static final int MOST_FOLDED = 1 << 16;

  private final long opset;
  private final OperatorContext context;
  private final int mostFolded;

  /** Ends a computation on the host before it starts. */
  private static final class TooLarge extends RuntimeException {
    private static final long serialVersionUID = 1;

    TooLarge() {
      super(null, null, false, false);
    }
  }

  /** A tape for the host, whose faults are thrown. */
  private record Host(Tape tape, Map<OperatorContext.Range, Tensor> flags)
      implements OperatorContext {
    @Override
    public Tensor fault(Range range) {
      return flags.computeIfAbsent(range, unused -> tape.filled(0, Shape.SCALAR).tensor());
    }
  }

  public Interpreter(long opset, OperatorContext context) {
    this(opset, context, MOST_FOLDED);
  }

  private Interpreter(long opset, OperatorContext context, int mostFolded) {
    this.opset = opset;
    this.context = context;
    this.mostFolded = mostFolded;
  }

  /** Returns one that computes on the host whatever the size. */
  public Interpreter foldingAll() {
    return new Interpreter(opset, context, Integer.MAX_VALUE);
  }

  long opset() {
    return opset;
  }

  /** Plans a node whose inputs are among the values, and adds its results to those. */
  public Call run(OnnxNode node, Map<String, Operand> values) {
    Call call = call(node, name -> lookUp(values, name));
    for (int i = 0; i < node.getOutputCount(); i++) {
      if (call.wants(i)) {
        int output = i;
        Call.require(
            i < call.results().size(),
            () ->
                "its output %d, \"%s\", is not supported"
                    .formatted(output, node.getOutput(output)));
        values.put(node.getOutput(i), call.results().get(i));
      }
    }
    return call;
  }

  /** Plans the body of a branch or a loop, which also sees the values around it. */
  List<Operand> run(OnnxGraph body, List<Operand> inputs, Map<String, Operand> outer) {
    Call.require(
        inputs.size() == body.getInputCount(),
        () -> "its body has %d inputs; expected %d".formatted(body.getInputCount(), inputs.size()));
    Map<String, Operand> values = new HashMap<>(outer);
    body.getInitializerList()
        .forEach(tensor -> values.put(tensor.getName(), Operand.Known.of(tensor)));
    for (int i = 0; i < inputs.size(); i++) {
      values.put(body.getInput(i).getName(), inputs.get(i));
    }
    body.getNodeList().forEach(node -> Nodes.at(node, () -> run(node, values)));
    return body.getOutputList().stream().map(output -> lookUp(values, output.getName())).toList();
  }

  private Call call(OnnxNode node, Function<String, Operand> scope) {
    List<Operand> read = Operators.valueInputs(node).stream().map(scope).toList();
    if (Operators.folds(node) && read.stream().allMatch(Operand.Known.class::isInstance)) {
      Optional<Call> folded = folded(node, scope);
      if (folded.isPresent()) {
        return folded.get();
      }
    }
    // The number of fault flags may not depend on what was small enough to fold.
    var call = new Call(node, this, context, scope, read.stream().anyMatch(Operand::perRow));
    Operators.apply(call);
    return call;
  }

  private Optional<Call> folded(OnnxNode node, Function<String, Operand> scope) {
    List<Call> made = new ArrayList<>();
    Map<OperatorContext.Range, Tensor> flags = new LinkedHashMap<>();
    var literals = new ArrayDeque<Literal>();
    try {
      literals.addAll(
          HostEvaluator.evaluateAll(
              tape -> {
                made.add(new Call(node, this, new Host(tape, flags), scope, true));
                Operators.apply(made.get(0));
                List<Value> wanted = new ArrayList<>();
                flags.values().forEach(flag -> wanted.add(tape.constant(flag)));
                made.get(0).results().forEach(result -> wanted.add(result.on(tape).value()));
                if (wanted.stream().anyMatch(value -> value.count() > mostFolded)) {
                  throw new TooLarge();
                }
                return wanted;
              }));
    } catch (TooLarge e) {
      return Optional.empty();
    }
    for (OperatorContext.Range range : flags.keySet()) {
      double value = literals.remove().get(0);
      Call.require(
          value == 0,
          () ->
              "it gets the %s %s; expected a whole number from %d to %d"
                  .formatted(
                      range.what(),
                      BadInputException.number(value),
                      range.least(),
                      range.limit() - 1));
    }
    made.get(0)
        .results()
        .replaceAll(
            result -> new Operand.Known(literals.remove().reshape(result.shape()), result.type()));
    return Optional.of(made.get(0));
  }

  private static Operand lookUp(Map<String, Operand> values, String name) {
    Operand operand = values.get(name);
    if (operand == null) {
      throw new IllegalArgumentException(
          "it reads \""
              + name
              + "\"; expected an input, a stored tensor or an output of an earlier node");
    }
    return operand;
  }
}
