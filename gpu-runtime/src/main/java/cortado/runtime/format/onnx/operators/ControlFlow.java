package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.onnx.operators.Operand.TensorList;
import cortado.runtime.format.schema.Onnx.OnnxGraph;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Branches and loops whose course follows from shapes, and the lists of tensors that they build.
 */
final class ControlFlow {
  private static final int MOST_TURNS = 10_000;

  private ControlFlow() {}

  static void register() {
    Operators.addStructural(
        "If",
        "then_branch else_branch",
        c ->
            body(c, c.knownNumber(0) != 0 ? "then_branch" : "else_branch", List.of())
                .forEach(c::result));
    Operators.addStructural("Loop", "body", ControlFlow::loop);
    Operators.addStructural("SequenceEmpty", "dtype", c -> c.result(new TensorList(List.of())));
    Operators.addStructural(
        "SequenceConstruct",
        "",
        c ->
            c.result(new TensorList(IntStream.range(0, c.inputs()).mapToObj(c::operand).toList())));
    Operators.addStructural("SequenceInsert", "", ControlFlow::insert);
    Operators.addStructural(
        "SequenceAt",
        "",
        c -> c.result(items(c).get(Call.axis((int) c.knownNumber(1), items(c).size()))));
    Operators.addStructural(
        "SequenceLength", "", c -> c.result(Operand.Known.integers(Shape.SCALAR, items(c).size())));
    Operators.addStructural("SplitToSequence", "axis keepdims", ControlFlow::split);
    Operators.addStructural(
        "ConcatFromSequence",
        "axis new_axis",
        c -> c.result(joined(c, items(c), c.integer("axis", 0), c.flag("new_axis", false))));
  }

  private static List<Operand> body(Call c, String name, List<Operand> inputs) {
    Map<String, Operand> outer = new HashMap<>();
    Nodes.reads(c.node).forEach(read -> outer.put(read, c.scope.apply(read)));
    OnnxGraph body =
        c.attribute(name)
            .orElseThrow(() -> new IllegalArgumentException("it has no " + name))
            .getGraph();
    return c.interpreter.run(body, inputs, outer);
  }

  private static void loop(Call c) {
    double turns = c.has(0) ? c.knownNumber(0) : Double.POSITIVE_INFINITY;
    Operand proceeds =
        c.has(1)
            ? c.operand(1)
            : new Operand.Known(Literal.of(DataType.BOOL, Shape.SCALAR, i -> 1), ElementType.BOOL);
    List<Operand> carried = IntStream.range(2, c.inputs()).mapToObj(c::operand).toList();
    List<List<Operand>> collected = new ArrayList<>();
    for (int turn = 0; turn < turns && holds(c, proceeds); turn++) {
      Call.require(turn < MOST_TURNS, () -> "it takes over " + MOST_TURNS + " turns");
      List<Operand> inputs =
          new ArrayList<>(List.of(Operand.Known.integers(Shape.SCALAR, turn), proceeds));
      inputs.addAll(carried);
      List<Operand> outputs = body(c, "body", inputs);
      proceeds = c.has(1) ? outputs.get(0) : proceeds;
      collected.add(outputs.subList(1 + carried.size(), outputs.size()));
      carried = outputs.subList(1, 1 + carried.size());
      c.usage().carried +=
          (int)
              carried.stream()
                  .filter(each -> each instanceof Operand.Planned && each.perRow())
                  .count();
    }
    carried.forEach(c::result);
    for (int i = 0; i < c.node.getOutputCount() - carried.size(); i++) {
      int output = i;
      c.result(joined(c, collected.stream().map(each -> each.get(output)).toList(), 0, true));
    }
  }

  private static boolean holds(Call c, Operand condition) {
    if (condition instanceof Operand.Known known && known.shape().count() == 1) {
      return known.values().get(0) != 0;
    }
    throw new IllegalArgumentException(
        "the condition "
            + c.name(1)
            + " comes from the graph's inputs or weights; expected a constant, or what follows from"
            + " shapes");
  }

  private static List<Operand> items(Call c) {
    if (c.operand(0) instanceof TensorList list) {
      return list.items();
    }
    throw new IllegalArgumentException(c.name(0) + " is a tensor; expected a sequence");
  }

  private static void insert(Call c) {
    List<Operand> items = new ArrayList<>(items(c));
    items.add(
        c.has(2) ? Shapes.bound((int) c.knownNumber(2), items.size()) : items.size(), c.operand(1));
    c.result(new TensorList(items));
  }

  private static void split(Call c) {
    int axis = c.axis(0);
    int extent = c.shape(0).dim(axis);
    boolean listed = c.has(1) && c.shape(1).rank() > 0;
    int size = c.has(1) && !listed ? (int) c.knownNumber(1) : 1;
    boolean squeezes = !c.has(1) && !c.flag("keepdims", true);
    c.result(
        new TensorList(
            Slices.cut(
                    c.x(0),
                    axis,
                    listed
                        ? c.known(1).ints()
                        : Slices.chunks(extent, size, (extent + size - 1) / size))
                .stream()
                .<Operand>map(
                    part ->
                        new Operand.Planned(
                            squeezes ? part.squeeze(axis) : part,
                            c.operand(0).type(),
                            c.readsRows()))
                .toList()));
  }

  private static Operand joined(Call c, List<Operand> items, int given, boolean stacks) {
    Call.require(!items.isEmpty(), () -> "it joins no tensors; expected at least one");
    int axis = Call.axis(given, items.get(0).shape().rank() + (stacks ? 1 : 0));
    List<Batched> parts =
        items.stream()
            .map(item -> item.on(c.tape()))
            .map(part -> stacks ? part.unsqueeze(axis) : part)
            .toList();
    return new Operand.Planned(
        Batched.join(parts, axis), items.get(0).type(), items.stream().anyMatch(Operand::perRow));
  }
}
