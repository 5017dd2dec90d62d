package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Literal;
import cortado.kernels.Shape;
import cortado.runtime.Blob;
import cortado.runtime.autograd.Faults;
import cortado.runtime.autograd.Tape;
import cortado.runtime.autograd.Value;
import cortado.runtime.format.onnx.file.ElementType;
import cortado.runtime.format.onnx.file.Nodes;
import cortado.runtime.format.schema.Onnx.OnnxAttribute;
import cortado.runtime.format.schema.Onnx.OnnxNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * One node that is being planned: its inputs, its attributes and its results. A problem is an
 * {@link IllegalArgumentException}, to which the caller adds the node's name.
 */
public final class Call {
  /** A wrapped integer is off by a multiple of 2^32, and a rounded float by far less than this. */
  private static final int WRAPPED = 1 << 20;

  final OnnxNode node;
  final OperatorContext context;
  final Interpreter interpreter;
  final Function<String, Operand> scope;
  private final boolean checks;
  private final List<Operand> results = new ArrayList<>();
  private final InputUsage usage = new InputUsage();

  /** With {@code checks}, values that only the program will know are checked there. */
  Call(
      OnnxNode node,
      Interpreter interpreter,
      OperatorContext context,
      Function<String, Operand> scope,
      boolean checks) {
    this.node = node;
    this.interpreter = interpreter;
    this.context = context;
    this.scope = scope;
    this.checks = checks;
  }

  static void require(boolean holds, Supplier<String> problem) {
    if (!holds) {
      throw new IllegalArgumentException(problem.get());
    }
  }

  /** Counts a negative axis from the end. */
  static int axis(int axis, int rank) {
    require(
        axis >= -rank && axis < rank,
        () -> "axis %d is outside %d to %d".formatted(axis, -rank, rank - 1));
    return axis < 0 ? axis + rank : axis;
  }

  long opset() {
    return interpreter.opset();
  }

  Tape tape() {
    return context.tape();
  }

  // Inputs.

  int inputs() {
    return node.getInputCount();
  }

  boolean has(int input) {
    return input < inputs() && !node.getInput(input).isEmpty();
  }

  Operand operand(int input) {
    require(has(input), () -> "it lacks input " + input);
    return scope.apply(node.getInput(input));
  }

  Batched x(int input) {
    return operand(input).on(tape());
  }

  Shape shape(int input) {
    return operand(input).shape();
  }

  /** Returns an input that has to have at least so many axes. */
  Batched x(int input, int leastRank) {
    require(
        shape(input).rank() >= leastRank,
        () ->
            "%s has shape %s; expected at least %d axes"
                .formatted(name(input), shape(input), leastRank));
    return x(input);
  }

  /** Returns an input that all rows have to share, without the axis of rows. */
  Value weights(int input) {
    require(
        !operand(input).perRow(),
        () ->
            name(input)
                + " comes from the graph's inputs; expected a constant, such as stored weights");
    return x(input).value().reshape(shape(input));
  }

  /** Likewise for weights of a given shape. */
  Value weights(int input, Shape shape) {
    require(
        shape(input).equals(shape),
        () -> "%s has shape %s; expected %s".formatted(name(input), shape(input), shape));
    return weights(input);
  }

  /** Returns an input that decides a shape or what is computed, so that planning has to know it. */
  Literal known(int input) {
    usage.settings.add(input);
    if (operand(input) instanceof Operand.Known known) {
      return known.values();
    }
    throw new IllegalArgumentException(
        name(input)
            + " comes from the graph's inputs or weights; expected a constant, or what follows from"
            + " shapes");
  }

  double knownNumber(int input) {
    Literal number = known(input);
    require(
        number.shape().count() == 1,
        () -> "%s has shape %s; expected one number".formatted(name(input), number.shape()));
    return number.get(0);
  }

  /** Returns the value of an input, if that is a single known number. */
  Optional<Double> number(int input) {
    return operand(input) instanceof Operand.Known known && known.shape().count() == 1
        ? Optional.of(known.values().get(0))
        : Optional.empty();
  }

  String name(int input) {
    return "\"" + node.getInput(input) + "\"";
  }

  // Attributes.

  Optional<OnnxAttribute> attribute(String name) {
    return Nodes.attribute(node, name);
  }

  int integer(String name, int otherwise) {
    return attribute(name).map(a -> (int) (double) a.getInteger()).orElse(otherwise);
  }

  boolean flag(String name, boolean otherwise) {
    return integer(name, otherwise ? 1 : 0) != 0;
  }

  float number(String name, float otherwise) {
    return attribute(name).map(OnnxAttribute::getNumber).orElse(otherwise);
  }

  /** Returns an attribute that is one of some texts, by default the first. */
  String choice(String name, String... texts) {
    String text = attribute(name).map(OnnxAttribute::getText).orElse(texts[0]);
    require(
        List.of(texts).contains(text),
        () -> "its %s is %s; expected one of %s".formatted(name, text, List.of(texts)));
    return text;
  }

  /** Values beyond an int's range become its limits. */
  int[] integers(String name) {
    return attribute(name).stream()
        .flatMap(a -> a.getIntegersList().stream())
        .mapToInt(i -> (int) (double) i)
        .toArray();
  }

  /** Reads what older operator sets have as an attribute, and newer ones as an input. */
  int[] integers(String name, int input) {
    return has(input) ? known(input).ints() : integers(name);
  }

  float[] numbers(String name) {
    List<Float> list = attribute(name).map(OnnxAttribute::getNumbersList).orElse(List.of());
    return Blob.of(Shape.of(list.size()), list::get).values();
  }

  /** Returns the attribute {@code axis}, as one of the first input's. */
  int axis(int otherwise) {
    return axis(integer("axis", otherwise), shape(0).rank());
  }

  /** Returns different axes, counted from the front. */
  static int[] axes(int[] given, int rank) {
    int[] axes = IntStream.of(given).map(axis -> axis(axis, rank)).toArray();
    require(
        IntStream.of(axes).distinct().count() == axes.length,
        () -> "its axes " + Arrays.toString(given) + " name one twice");
    return axes;
  }

  Batched literal(DataType type, Shape shape, IntToDoubleFunction valueAt) {
    return Batched.shared(tape().literal(Literal.of(type, shape, valueAt)));
  }

  // What the check for mixed rows needs to know.

  /** Says that each result depends on several places along some axes of an input. */
  void mixes(int input, int from, int to) {
    IntStream.range(from, to).forEach(axis -> usage.mixed.add(new InputUsage.Axis(input, axis)));
  }

  /** Says that indices choose among the places along an axis of the first input. */
  void picks(int axis) {
    usage.picked.add(new InputUsage.Axis(0, axis));
  }

  public InputUsage usage() {
    return usage;
  }

  // Checks of values.

  /** Has the program fail, and report the value, unless a condition holds. No faulty value is 0. */
  void check(Batched holds, Batched values, OperatorContext.Range range) {
    if (checks) {
      Value offending = holds.choose(values.number(0), values).value().detached();
      Faults.record(offending, context.fault(range));
    }
  }

  /** Returns indices from {@code -extent} up to {@code extent} as indices from 0. */
  Batched within(Batched indices, int extent) {
    require(indices.type() == DataType.INT32, () -> "its indices are no integers");
    Batched zero = indices.number(0);
    Batched valid =
        indices.number(-extent).atMost(indices).and(indices.below(indices.number(extent)));
    check(valid, indices, new OperatorContext.Range("index", -extent, extent));
    return valid.choose(
        indices.below(zero).choose(indices.plus(indices.number(extent)), indices), zero);
  }

  /**
   * Makes a result of 32-bit arithmetic that of an integer type. A narrower type wraps around, and
   * a wider one has to fit.
   *
   * @param unbounded gives the same result in floats
   */
  Batched exact(Batched y, ElementType type, Supplier<Batched> unbounded) {
    if (y.type() != DataType.INT32 || type == ElementType.INT32) {
      return y;
    }
    if (type.bytes < Integer.BYTES) {
      int size = 1 << (Byte.SIZE * type.bytes);
      int lowest = type.isUnsigned() ? 0 : -size / 2;
      return Arithmetic.modulo(y.affine(1, -lowest), y.number(size)).affine(1, lowest);
    }
    if (checks) {
      Batched right = unbounded.get();
      Batched fits = y.cast(DataType.FLOAT32).minus(right).abs().below(right.number(WRAPPED));
      check(
          type.isUnsigned() ? fits.and(y.number(0).atMost(y)) : fits,
          right,
          new OperatorContext.Range(
              "integer", type.isUnsigned() ? 0 : Integer.MIN_VALUE, Integer.MAX_VALUE));
    }
    return y;
  }

  // Results, in the order of the outputs.

  boolean wants(int output) {
    return output < node.getOutputCount() && !node.getOutput(output).isEmpty();
  }

  void result(Operand operand) {
    results.add(operand);
  }

  /** Integers have the first input's type if that is an integer type, and are otherwise int64. */
  void result(Batched tensor) {
    ElementType first = has(0) ? operand(0).type() : ElementType.INT64;
    result(tensor, first.held == tensor.type() ? first : ElementType.holding(tensor.type()));
  }

  void result(Batched tensor, ElementType type) {
    result(new Operand.Planned(tensor, type, readsRows()));
  }

  boolean readsRows() {
    return Operators.valueInputs(node).stream().map(scope).anyMatch(Operand::perRow);
  }

  public List<Operand> results() {
    return results;
  }
}
