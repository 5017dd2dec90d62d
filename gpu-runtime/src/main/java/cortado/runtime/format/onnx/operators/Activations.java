package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction.Kind;
import cortado.runtime.autograd.Value;
import cortado.runtime.nn.Rectifiers;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** The functions of one value. */
final class Activations {
  private static final float SELU_ALPHA = 1.6732632f;
  private static final float SELU_GAMMA = 1.050701f;

  private Activations() {}

  static void register() {
    Map.of("Cos", Kind.COS, "Erf", Kind.ERF, "Exp", Kind.EXP, "Floor", Kind.FLOOR, "Log", Kind.LOG)
        .forEach((name, kind) -> plain(name, x -> x.map(kind)));
    Map.of("Round", Kind.ROUND, "Sigmoid", Kind.SIGMOID, "Sin", Kind.SIN, "Softplus", Kind.SOFTPLUS)
        .forEach((name, kind) -> plain(name, x -> x.map(kind)));
    plain("Abs", Batched::abs);
    plain("Ceil", x -> x.affine(-1, 0).map(Kind.FLOOR).affine(-1, 0));
    plain("Cosh", x -> x.map(Kind.EXP).plus(x.affine(-1, 0).map(Kind.EXP)).affine(0.5, 0));
    plain("HardSwish", x -> x.times(hardSigmoid(x, 1 / 6f, 0.5f)));
    plain("IsNaN", x -> x.equalTo(x).not());
    plain("Mish", x -> x.times(x.map(Kind.SOFTPLUS).map(Kind.TANH)));
    plain("Neg", x -> x.affine(-1, 0));
    plain("Not", Batched::not);
    plain("Reciprocal", x -> x.number(1).over(x));
    plain(
        "Relu",
        x -> x.type() == DataType.FLOAT32 ? x.map(Kind.RELU) : x.zip(x.number(0), Value::max));
    plain("Sign", x -> x.cast(DataType.FLOAT32).map(Kind.SIGN).cast(x.type()));
    plain("Softsign", x -> x.over(x.abs().affine(1, 1)));
    plain("Sqrt", x -> x.map(Kind.SQRT));
    plain("Tan", x -> x.map(Kind.SIN).over(x.map(Kind.COS)));
    plain("Tanh", x -> x.map(Kind.TANH));
    Operators.add("Celu", "alpha", Activations::celu);
    Operators.add("Clip", "min max", Activations::clip);
    Operators.addGeneral("Dropout", "ratio seed", Activations::dropout);
    Operators.add("Elu", "alpha", c -> c.x(0).map(Kind.ELU.of(c.number("alpha", 1))));
    Operators.add(
        "Gelu",
        "approximate",
        c ->
            c.x(0)
                .map(
                    c.choice("approximate", "none", "tanh").equals("tanh")
                        ? Kind.GELU_TANH
                        : Kind.GELU));
    Operators.add(
        "HardSigmoid",
        "alpha beta",
        c -> hardSigmoid(c.x(0), c.number("alpha", 0.2f), c.number("beta", 0.5f)));
    Operators.add("IsInf", "detect_negative detect_positive", Activations::isInfinite);
    Operators.add(
        "LeakyRelu", "alpha", c -> c.x(0).map(Kind.LEAKY_RELU.of(c.number("alpha", 0.01f))));
    Operators.add("PRelu", "", Activations::prelu);
    Operators.add(
        "Selu",
        "alpha gamma",
        c ->
            c.x(0)
                .map(Kind.ELU.of(c.number("alpha", SELU_ALPHA)))
                .affine(c.number("gamma", SELU_GAMMA), 0));
    Operators.add("Shrink", "bias lambd", Activations::shrink);
    Operators.add(
        "Swish",
        "alpha",
        c -> c.x(0).times(c.x(0).affine(c.number("alpha", 1), 0).map(Kind.SIGMOID)));
    Operators.add("ThresholdedRelu", "alpha", Activations::thresholded);
  }

  private static void plain(String name, UnaryOperator<Batched> function) {
    Operators.add(name, "", c -> function.apply(c.x(0)));
  }

  static Batched hardSigmoid(Batched x, float slope, float offset) {
    return x.affine(slope, offset).map(Kind.CLIP.of(0, 1));
  }

  private static Batched celu(Call c) {
    float alpha = c.number("alpha", 1);
    return c.x(0).affine(1 / alpha, 0).map(Kind.ELU.of(1)).affine(alpha, 0);
  }

  private static Batched thresholded(Call c) {
    Batched x = c.x(0);
    return x.atMost(x.number(c.number("alpha", 1))).choose(x.number(0), x);
  }

  private static Batched shrink(Call c) {
    Batched x = c.x(0).cast(DataType.FLOAT32);
    Batched shrunk = x.minus(x.map(Kind.SIGN).affine(c.number("bias", 0), 0));
    return x.abs()
        .atMost(x.number(c.number("lambd", 0.5f)))
        .choose(x.number(0), shrunk)
        .cast(c.x(0).type());
  }

  private static Batched isInfinite(Call c) {
    Batched x = c.x(0);
    boolean positive = c.flag("detect_positive", true);
    boolean negative = c.flag("detect_negative", true);
    double wanted =
        positive ? Double.POSITIVE_INFINITY : negative ? Double.NEGATIVE_INFINITY : Double.NaN;
    return (positive && negative ? x.abs() : x).equalTo(x.number(wanted));
  }

  private static Batched clip(Call c) {
    Batched x = c.x(0);
    Optional<Double> least =
        c.has(1) ? c.number(1) : Optional.of((double) c.number("min", Float.NEGATIVE_INFINITY));
    Optional<Double> most =
        c.has(2) ? c.number(2) : Optional.of((double) c.number("max", Float.POSITIVE_INFINITY));
    if (x.type() == DataType.FLOAT32 && least.isPresent() && most.isPresent()) {
      return x.map(
          Kind.CLIP.of((float) Math.min(least.get(), most.get()), most.get().floatValue()));
    }
    Batched raised = c.has(1) ? c.x(1).zip(x, Value::max) : x;
    return c.has(2) ? c.x(2).zip(raised, Value::min) : raised;
  }

  private static Batched prelu(Call c) {
    Batched x = c.x(0);
    Shape slopes = c.x(1).withRank(x.rank()).shape();
    if (x.type() == DataType.FLOAT32
        && x.rank() > 1
        && !c.operand(1).perRow()
        && slopes.equals(Shape.ones(x.rank()).with(1, slopes.count() == 1 ? 1 : x.dim(1)))) {
      return Batched.split(Rectifiers.parametric(x.merged(), c.weights(1).flat()), x.rows());
    }
    return x.number(0).below(x).choose(x, x.times(c.x(1)));
  }

  /** In a fit it drops values, as the layer did before it was exported. */
  private static void dropout(Call c) {
    Call.require(!c.has(2) || c.knownNumber(2) == 0, () -> Normalizers.IN_TRAINING_MODE);
    float ratio = c.has(1) ? (float) c.knownNumber(1) : c.number("ratio", 0.5f);
    Call.require(
        ratio >= 0 && ratio < 1,
        () -> "its ratio is " + ratio + "; expected at least 0 and less than 1");
    Batched x = c.x(0);
    c.result(x.apply(value -> c.operand(0).perRow() ? c.context.dropout(value, ratio) : value));
    c.result(x.number(1).cast(DataType.BOOL).broadcastTo(x.shape()).withRows(x.rows()));
  }
}
