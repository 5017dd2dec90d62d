package cortado.runtime.format.caffe.fromonnx;

import cortado.kernels.Shape;
import cortado.runtime.format.caffe.fromonnx.Term.Constant;
import cortado.runtime.format.caffe.fromonnx.Term.Flow;
import cortado.runtime.format.onnx.operators.Batched;
import cortado.runtime.format.schema.Caffe.EltwiseParameter;
import cortado.runtime.format.schema.Caffe.LayerParameter;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** Sums, products and quotients with broadcasting, as Eltwise, Power, Bias and Scale layers. */
final class ArithmeticLayers {
  /** From here on, floats skip some integers. */
  private static final int EXACT_INTEGERS = 1 << 24;

  private enum Operation {
    ADD,
    MULTIPLY,
    DIVIDE
  }

  private ArithmeticLayers() {}

  static Term sum(NodeConversion c, Term a, Term b) {
    return combined(c, a, b, Operation.ADD);
  }

  static Term product(NodeConversion c, Term a, Term b) {
    return combined(c, a, b, Operation.MULTIPLY);
  }

  static Term negated(NodeConversion c, Term term) {
    return term instanceof Constant constant
        ? constant.map(value -> -value)
        : c.layer("Power", l -> l.getPowerParamBuilder().setScale(-1), (Flow) term);
  }

  /**
   * A constant divisor becomes a factor, which can be folded into other layers. That is not done
   * before a cast to integers, where 41 x (1 / 41) would give 0.
   */
  static Term quotient(NodeConversion c) {
    if (c.term(0) instanceof Constant dividend && c.term(1) instanceof Constant divisor) {
      return folded(
          c, dividend, divisor, (a, b) -> divisor.whole() ? (double) (long) (a / b) : a / b);
    }
    NodeConversion.require(!c.term(1).whole(), "it divides integers; expected floats");
    if (c.term(0) instanceof Flow x) {
      if (c.term(1) instanceof Flow y && y.shape().count() <= x.shape().count()) {
        return ofFlows(c, x, y, Operation.DIVIDE);
      }
      if (c.term(1) instanceof Constant divisor && c.graph.isTruncatedLater(c.node)) {
        return withConstant(c, x, divisor, Operation.DIVIDE);
      }
    }
    return product(
        c,
        c.term(0),
        c.term(1) instanceof Constant constant
            ? constant.map(value -> 1 / value)
            : power(c, c.flow(1), -1));
  }

  static Flow power(NodeConversion c, Flow x, float exponent) {
    NodeConversion.require(
        !x.whole() || (exponent >= 0 && exponent % 1 == 0),
        "it raises integers to the power " + exponent + "; expected floats");
    return c.layer("Power", l -> l.getPowerParamBuilder().setPower(exponent), x);
  }

  private static Term combined(NodeConversion c, Term a, Term b, Operation operation) {
    if (a instanceof Flow x) {
      return b instanceof Flow y
          ? ofFlows(c, x, y, operation)
          : withConstant(c, x, (Constant) b, operation);
    }
    return b instanceof Constant second
        ? folded(c, (Constant) a, second, (x, y) -> operation == Operation.MULTIPLY ? x * y : x + y)
        : combined(c, b, a, operation);
  }

  private static Constant folded(
      NodeConversion c, Constant a, Constant b, DoubleBinaryOperator operator) {
    Shape shape = c.constants.reserved(Batched.broadcast(a.shape(), b.shape()));
    Constant left = a.expanded(shape);
    Constant right = b.expanded(shape);
    return Constant.of(shape, a.type(), i -> operator.applyAsDouble(left.at(i), right.at(i)));
  }

  /** The smaller one may lack only last axes, as a gate on the channels of an image does. */
  private static Flow ofFlows(NodeConversion c, Flow x, Flow y, Operation operation) {
    if (x.shape().equals(y.shape()) && operation != Operation.DIVIDE) {
      var kind =
          operation == Operation.ADD
              ? EltwiseParameter.EltwiseOp.SUM
              : EltwiseParameter.EltwiseOp.PROD;
      return c.layer("Eltwise", l -> l.getEltwiseParamBuilder().setOperation(kind), x, y);
    }
    if (x.shape().count() < y.shape().count()) {
      return ofFlows(c, y, x, operation);
    }
    Shape shared = x.shape().axes(0, Math.min(Math.max(end(y.shape()), 1), x.shape().rank()));
    NodeConversion.require(
        y.shape().equals(shared.concat(Shape.ones(x.shape().rank() - shared.rank()))),
        "it broadcasts "
            + y.shape()
            + " to "
            + x.shape()
            + "; expected them to differ only in their last axes");
    return along(c, operation, 0, l -> {}, List.of(), x, Reshaping.to(c, y, shared));
  }

  /** Only a module's weight or bias is learned. Any other constant, such as a mean, is frozen. */
  private static Flow withConstant(NodeConversion c, Flow x, Constant given, Operation operation) {
    Shape spread = Term.padded(given.shape(), x.shape().rank());
    NodeConversion.require(
        Batched.broadcast(spread, x.shape()).equals(x.shape()) && spread.dim(0) == 1,
        "it combines "
            + x.shape()
            + " with a constant of shape "
            + given.shape()
            + "; expected one that broadcasts to a row");
    NodeConversion.require(
        !given.whole()
            || IntStream.range(0, spread.count())
                .allMatch(i -> Math.abs(given.at(i)) < EXACT_INTEGERS),
        "it computes with integers of 2^24 or more, which floats do not hold; expected smaller"
            + " ones");
    boolean learned = given.module().isPresent();
    if (spread.count() == 1 && !learned && operation != Operation.DIVIDE) {
      boolean times = operation == Operation.MULTIPLY;
      float value = given.at(0);
      return c.layer(
          "Power",
          l -> l.getPowerParamBuilder().setScale(times ? value : 1).setShift(times ? 0 : value),
          x);
    }
    int end = end(spread);
    int start = IntStream.range(0, end).filter(axis -> spread.dim(axis) != 1).findFirst().orElse(0);
    Constant values =
        given
            .reshaped(spread.axes(start, end))
            .expanded(c.constants.reserved(x.shape().axes(start, end)));
    return along(
        c,
        operation,
        start,
        l -> {
          if (!learned) {
            l.addParamBuilder().setLrMult(0).setDecayMult(0);
          }
        },
        List.of(values),
        x);
  }

  private static Flow along(
      NodeConversion c,
      Operation operation,
      int axis,
      Consumer<LayerParameter.Builder> more,
      List<Constant> values,
      Flow... bottoms) {
    int axes = values.isEmpty() ? 1 : values.get(0).shape().rank();
    Consumer<LayerParameter.Builder> scale =
        operation == Operation.DIVIDE
            ? more.andThen(l -> l.getScaleParamBuilder().setDivide(true))
            : more;
    return operation != Operation.ADD
        ? c.layer(
            "Scale",
            scale.andThen(l -> l.getScaleParamBuilder().setAxis(axis).setNumAxes(axes)),
            values,
            bottoms)
        : c.layer(
            "Bias",
            more.andThen(l -> l.getBiasParamBuilder().setAxis(axis).setNumAxes(axes)),
            values,
            bottoms);
  }

  /** Returns the axis from which on every extent is 1. */
  private static int end(Shape shape) {
    return IntStream.range(0, shape.rank()).filter(axis -> shape.dim(axis) != 1).max().orElse(-1)
        + 1;
  }
}
