package cortado.runtime.format.onnx.operators;

import cortado.kernels.DataType;
import cortado.kernels.Shape;

/** The operators of ai.onnx.ml that stand around a perceptron in a scikit-learn pipeline. */
final class Preprocessors {
  private static final String ML = "ai.onnx.ml.";

  private Preprocessors() {}

  static void register() {
    Operators.add(ML + "ArrayFeatureExtractor", "", Preprocessors::extract);
    Operators.add(ML + "Binarizer", "threshold", Preprocessors::binarize);
    Operators.add(
        ML + "Imputer",
        "imputed_value_floats imputed_value_int64s replaced_value_float replaced_value_int64",
        Preprocessors::impute);
    Operators.add(
        ML + "LabelEncoder",
        "default_float default_int64 keys_floats keys_int64s values_floats values_int64s",
        Preprocessors::encode);
    Operators.add(ML + "Normalizer", "norm", Preprocessors::normalize);
    Operators.add(ML + "OneHotEncoder", "cats_int64s zeros", Preprocessors::oneHot);
    Operators.add(
        ML + "Scaler",
        "offset scale",
        c -> c.x(0).cast(DataType.FLOAT32).minus(floats(c, "offset")).times(floats(c, "scale")));
  }

  private static Batched floats(Call c, String name) {
    float[] values = c.numbers(name);
    return c.literal(DataType.FLOAT32, Shape.of(values.length), i -> values[i]);
  }

  private static Batched integers(Call c, String name) {
    int[] values = c.integers(name);
    return c.literal(DataType.INT32, Shape.of(values.length), i -> values[i]);
  }

  /** The indices count as one list, and a vector as one row. */
  private static Batched extract(Call c) {
    Shape x = c.x(0, 1).shape();
    Shape lead = x.rank() == 1 ? Shape.ones(1) : x.axes(0, x.rank() - 1);
    return Indexing.gather(c, x.rank() - 1).reshape(lead.concat(Shape.of(c.shape(1).count())));
  }

  private static Batched binarize(Call c) {
    Batched x = c.x(0).cast(DataType.FLOAT32);
    return x.number(c.number("threshold", 0)).below(x).cast(c.x(0).type());
  }

  private static Batched impute(Call c) {
    Batched x = c.x(0);
    if (x.type() != DataType.FLOAT32) {
      return x.equalTo(x.number(c.integer("replaced_value_int64", 0)))
          .choose(integers(c, "imputed_value_int64s"), x);
    }
    float replaced = c.number("replaced_value_float", 0);
    Batched missing = Float.isNaN(replaced) ? x.equalTo(x).not() : x.equalTo(x.number(replaced));
    return missing.choose(floats(c, "imputed_value_floats"), x);
  }

  /** A key of NaN stands for any NaN. */
  private static Batched encode(Call c) {
    Batched x = c.x(0).unsqueeze(c.shape(0).rank());
    Batched keys =
        x.type() == DataType.FLOAT32 ? floats(c, "keys_floats") : integers(c, "keys_int64s");
    boolean whole = c.attribute("values_int64s").isPresent();
    Batched values = whole ? integers(c, "values_int64s") : floats(c, "values_floats");
    Call.require(
        keys.shape().equals(values.shape()) && keys.dim(0) > 0,
        () ->
            "it has %d keys of its input's type and %d values; expected as many of each"
                .formatted(keys.dim(0), values.dim(0)));
    Batched found = keys.equalTo(keys).choose(x.equalTo(keys), x.equalTo(x).not());
    Batched unknown = found.cast(DataType.INT32).sumTo(x.shape()).not();
    Batched otherwise =
        values.number(
            whole ? c.integer("default_int64", -1) : (double) c.number("default_float", 0));
    return unknown
        .choose(otherwise, found.choose(values, values.number(0)).sumTo(x.shape()))
        .reshape(c.shape(0));
  }

  private static Batched normalize(Call c) {
    Batched x = c.x(0, 1).cast(DataType.FLOAT32);
    c.mixes(0, x.rank() - 1, x.rank());
    Shape kept = x.shape().with(x.rank() - 1, 1);
    return Normalizers.overNorm(
        x,
        switch (c.choice("norm", "MAX", "L1", "L2")) {
          case "L1" -> x.abs().sumTo(kept);
          case "L2" -> Reducers.root(x.times(x).sumTo(kept));
          default -> x.maxTo(kept);
        });
  }

  private static Batched oneHot(Call c) {
    Batched x = c.x(0).cast(DataType.INT32).unsqueeze(c.shape(0).rank());
    Batched hot = x.equalTo(integers(c, "cats_int64s")).cast(DataType.FLOAT32);
    if (!c.flag("zeros", true)) {
      Batched unseen = hot.sumTo(x.shape()).affine(-1, 1);
      c.check(unseen.not(), unseen, new OperatorContext.Range("count of unseen categories", 0, 1));
    }
    return hot;
  }
}
