package cortado.runtime.format.onnx.operators;

import cortado.kernels.Op;
import cortado.kernels.Shape;
import cortado.kernels.UnaryFunction.Kind;
import cortado.runtime.nn.Normalization;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The normalisations. */
final class Normalizers {
  /** Scoring never draws at random or reads a batch's statistics, as such a node would. */
  static final String IN_TRAINING_MODE =
      "it is in training mode; expected a model that was exported after eval()";

  private static final float EPSILON = 1e-5f;

  private Normalizers() {}

  static void register() {
    Operators.add(
        "BatchNormalization", "epsilon momentum spatial training_mode", Normalizers::batch);
    Operators.addGeneral("LayerNormalization", "axis epsilon stash_type", Normalizers::layer);
    Operators.add("InstanceNormalization", "epsilon", c -> grouped(c, c.x(0, 2).dim(1)));
    Operators.add(
        "GroupNormalization",
        "epsilon num_groups stash_type",
        c -> grouped(c, c.integer("num_groups", 0)));
    Operators.add("RMSNormalization", "axis epsilon stash_type", Normalizers::rootMeanSquare);
    Operators.add("LpNormalization", "axis p", Normalizers::unitLength);
    Operators.add("MeanVarianceNormalization", "axes", Normalizers::meanVariance);
    Operators.add("LRN", "alpha beta bias size", Normalizers::localResponse);
  }

  /** This is the form for scoring. The layers that stand for it in a graph can also train. */
  private static Batched batch(Call c) {
    // Before operator set 14, only the further outputs show the mode.
    Call.require(!c.flag("training_mode", false) && !c.wants(1), () -> IN_TRAINING_MODE);
    Batched x = c.x(0, 2);
    IntFunction<Batched> each = input -> perChannel(c.x(input).reshape(x.dim(1)), x);
    Batched deviation = each.apply(4).affine(1, c.number("epsilon", EPSILON)).map(Kind.SQRT);
    c.mixes(0, 1, 2);
    return x.minus(each.apply(3)).times(each.apply(1).over(deviation)).plus(each.apply(2));
  }

  /** Returns a vector in a shape that broadcasts along axis 1 of {@code x}. */
  private static Batched perChannel(Batched vector, Batched x) {
    return vector.reshape(Shape.ones(x.rank()).with(1, vector.shape().count()));
  }

  private static void layer(Call c) {
    Batched x = c.x(0);
    int axis = c.axis(-1);
    float epsilon = c.number("epsilon", EPSILON);
    c.mixes(0, axis, x.rank());
    Shape row = x.shape().axes(axis, x.rank());
    if (IntStream.of(1, 2)
        .filter(c::has)
        .allMatch(i -> !c.operand(i).perRow() && c.shape(i).equals(row))) {
      c.result(
          x.apply(
              v ->
                  Normalization.layerNorm(
                      v, axis + 1, c.weights(1), c.has(2) ? c.weights(2) : null, epsilon)));
    } else {
      Batched y =
          x.apply(v -> Normalization.layerNorm(v, axis + 1, null, null, epsilon)).times(c.x(1));
      c.result(c.has(2) ? y.plus(c.x(2)) : y);
    }
    if (c.wants(1) || c.wants(2)) {
      Batched mean = x.meanTo(fromAxis(x, axis));
      c.result(mean);
      c.result(inverseRoot(x.minus(mean), axis, epsilon));
    }
  }

  private static Shape fromAxis(Batched x, int axis) {
    return x.shape().axes(0, axis).concat(Shape.ones(x.rank() - axis));
  }

  /** Returns 1 / sqrt(mean of x^2 + epsilon) over the axes from one on. */
  private static Batched inverseRoot(Batched x, int axis, float epsilon) {
    return x.times(x).meanTo(fromAxis(x, axis)).affine(1, epsilon).apply(v -> v.power(-0.5f));
  }

  /** Before operator set 21, GroupNormalization has a scale for each group and not each channel. */
  private static Batched grouped(Call c, int groups) {
    Batched x = c.x(0, 2);
    c.mixes(0, 1, x.rank());
    Batched each = x.reshape(x.dim(0), groups, x.shape().count(1, x.rank()) / groups);
    Batched normal =
        each.apply(v -> Normalization.layerNorm(v, 3, null, null, c.number("epsilon", EPSILON)));
    Batched y = c.shape(1).count() == x.dim(1) ? normal.reshape(x.shape()) : normal;
    return y.times(perChannel(c.x(1), y)).plus(perChannel(c.x(2), y)).reshape(x.shape());
  }

  private static Batched rootMeanSquare(Call c) {
    Batched x = c.x(0);
    c.mixes(0, c.axis(-1), x.rank());
    return x.times(inverseRoot(x, c.axis(-1), c.number("epsilon", EPSILON))).times(c.x(1));
  }

  private static Batched unitLength(Call c) {
    int axis = c.axis(-1);
    int p = c.integer("p", 2);
    Call.require(p == 1 || p == 2, () -> "its p is " + p + "; expected 1 or 2");
    c.mixes(0, axis, axis + 1);
    Batched x = c.x(0);
    Shape kept = x.shape().with(axis, 1);
    return overNorm(x, p == 1 ? x.abs().sumTo(kept) : Reducers.root(x.times(x).sumTo(kept)));
  }

  /** Zeros stay zeros. */
  static Batched overNorm(Batched x, Batched norm) {
    return x.over(norm.equalTo(norm.number(0)).choose(norm.number(1), norm));
  }

  private static Batched meanVariance(Call c) {
    Batched x = c.x(0);
    int[] axes =
        Call.axes(
            c.attribute("axes").isEmpty() ? new int[] {0, 2, 3} : c.integers("axes"), x.rank());
    IntStream.of(axes).forEach(axis -> c.mixes(0, axis, axis + 1));
    Shape kept = Reducers.keeping(x.shape(), axes);
    Batched centred = x.minus(x.meanTo(kept));
    return centred.over(Reducers.root(centred.times(centred).meanTo(kept)).affine(1, 1e-9));
  }

  private static Batched localResponse(Call c) {
    int size = c.integer("size", 0);
    Call.require(
        size > 0 && size % 2 == 1, () -> "its size is " + size + "; expected an odd number");
    var response =
        new Op.LrnParams(
            size, c.number("alpha", 1e-4f), c.number("beta", 0.75f), c.number("bias", 1));
    Batched x = c.x(0, 2);
    c.mixes(0, 1, 2);
    return Batched.split(Normalization.localResponse(x.merged(), response), x.rows());
  }
}
