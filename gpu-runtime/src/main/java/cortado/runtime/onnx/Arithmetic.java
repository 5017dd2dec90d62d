package cortado.runtime.onnx;

import cortado.kernels.Shape;
import cortado.runtime.onnx.Term.Constant;
import cortado.runtime.onnx.Term.Flow;
import cortado.runtime.spec.schema.Caffe.EltwiseParameter;
import cortado.runtime.spec.schema.Caffe.LayerParameter;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleBinaryOperator;
import java.util.stream.IntStream;

/** Sums and products with broadcasting, as Eltwise, Power, Bias and Scale layers. */
final class Arithmetic {
  private Arithmetic() {}

  static Term sum(Call c, Term a, Term b) {
    return combined(c, a, b, false);
  }

  static Term product(Call c, Term a, Term b) {
    return combined(c, a, b, true);
  }

  static Term negated(Call c, Term term) {
    return term instanceof Constant constant
        ? constant.map(value -> -value)
        : c.layer("Power", l -> l.getPowerParamBuilder().setScale(-1), (Flow) term);
  }

  static Term quotient(Call c) {
    if (c.term(0) instanceof Constant dividend && c.term(1) instanceof Constant divisor) {
      return folded(
          c, dividend, divisor, (a, b) -> divisor.whole() ? (double) (long) (a / b) : a / b);
    }
    Call.require(!c.term(1).whole(), "it divides integers; expected floats");
    return product(
        c,
        c.term(0),
        c.term(1) instanceof Constant constant
            ? constant.map(value -> 1 / value)
            : power(c, c.flow(1), -1));
  }

  static Flow power(Call c, Flow x, float exponent) {
    Call.require(
        !x.whole() || (exponent >= 0 && exponent % 1 == 0),
        "it raises integers to the power " + exponent + "; expected floats");
    return c.layer("Power", l -> l.getPowerParamBuilder().setPower(exponent), x);
  }

  private static Term combined(Call c, Term a, Term b, boolean times) {
    if (a instanceof Flow x) {
      return b instanceof Flow y
          ? ofFlows(c, x, y, times)
          : withConstant(c, x, (Constant) b, times);
    }
    return b instanceof Constant second
        ? folded(c, (Constant) a, second, (x, y) -> times ? x * y : x + y)
        : combined(c, b, a, times);
  }

  private static Constant folded(Call c, Constant a, Constant b, DoubleBinaryOperator operator) {
    Shape shape = c.tensors.reserved(Term.broadcast(a.shape(), b.shape()));
    Constant left = a.expanded(shape);
    Constant right = b.expanded(shape);
    return Constant.of(shape, a.whole(), i -> operator.applyAsDouble(left.at(i), right.at(i)));
  }

  /** The smaller one may lack only last axes, as a gate on the channels of an image does. */
  private static Flow ofFlows(Call c, Flow x, Flow y, boolean times) {
    if (x.shape().equals(y.shape())) {
      var operation = times ? EltwiseParameter.EltwiseOp.PROD : EltwiseParameter.EltwiseOp.SUM;
      return c.layer("Eltwise", l -> l.getEltwiseParamBuilder().setOperation(operation), x, y);
    }
    if (x.shape().count() < y.shape().count()) {
      return ofFlows(c, y, x, times);
    }
    Shape shared = x.shape().axes(0, Math.min(Math.max(end(y.shape()), 1), x.shape().rank()));
    Call.require(
        y.shape().equals(shared.concat(Shape.ones(x.shape().rank() - shared.rank()))),
        "it broadcasts "
            + y.shape()
            + " to "
            + x.shape()
            + "; expected them to differ only in their last axes");
    return along(c, times, 0, l -> {}, List.of(), x, Reshaping.to(c, y, shared));
  }

  /** Only a module's weight or bias is learned. Any other constant, such as a mean, is frozen. */
  private static Flow withConstant(Call c, Flow x, Constant given, boolean times) {
    Shape spread = Term.padded(given.shape(), x.shape().rank());
    Call.require(
        Term.broadcast(spread, x.shape()).equals(x.shape()) && spread.dim(0) == 1,
        "it combines "
            + x.shape()
            + " with a constant of shape "
            + given.shape()
            + "; expected one that broadcasts to a row");
    boolean learned = given.module().isPresent();
    if (spread.count() == 1 && !learned) {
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
            .expanded(c.tensors.reserved(x.shape().axes(start, end)));
    return along(
        c,
        times,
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
      Call c,
      boolean times,
      int axis,
      Consumer<LayerParameter.Builder> more,
      List<Constant> values,
      Flow... bottoms) {
    int axes = values.isEmpty() ? 1 : values.get(0).shape().rank();
    return times
        ? c.layer(
            "Scale",
            more.andThen(l -> l.getScaleParamBuilder().setAxis(axis).setNumAxes(axes)),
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
