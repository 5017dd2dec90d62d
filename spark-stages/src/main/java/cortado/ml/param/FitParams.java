package cortado.ml.param;

import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.shared.HasWeightCol;

/** The Params of a fit's rows: their weights, their augmentation and their validation. */
public interface FitParams extends HasWeightCol {
  /** Spark's own trait, by which {@code OneVsRest} knows that it can pass its weights on. */
  @Override
  @Default("")
  default Param<String> weightCol() {
    return new Param<>(
        uid(),
        "weightCol",
        "a column of row weights, which say how many times each row counts; if empty, every row"
            + " counts once");
  }

  /** Scala's way to fill the trait's field, which {@link #weightCol} does without. */
  @Override
  default void org$apache$spark$ml$param$shared$HasWeightCol$_setter_$weightCol_$eq(
      Param<String> unused) {}

  @Default("0")
  default IntParam randomCrop() {
    return new IntParam(
        uid(),
        "randomCrop",
        "the most pixels by which training moves an image's crop from the centre, along each axis"
            + " (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getRandomCrop() {
    return (Integer) getOrDefault(randomCrop());
  }

  @Default("false")
  default BooleanParam randomMirror() {
    return new BooleanParam(
        uid(), "randomMirror", "whether training mirrors half of the images, chosen at random");
  }

  default boolean getRandomMirror() {
    return (Boolean) getOrDefault(randomMirror());
  }

  @Default("")
  default Param<String> validationIndicatorCol() {
    return new Param<>(
        uid(),
        "validationIndicatorCol",
        "a boolean column that is true for the rows to hold out for validation");
  }

  default String getValidationIndicatorCol() {
    return getOrDefault(validationIndicatorCol());
  }

  @Default("0.0")
  default DoubleParam validationFraction() {
    return new DoubleParam(
        uid(),
        "validationFraction",
        "the approximate share of the rows to hold out for validation, chosen by their content and"
            + " the seed (>= 0 and < 1)",
        ParamValidators.inRange(0, 1, true, false));
  }

  default double getValidationFraction() {
    return (Double) getOrDefault(validationFraction());
  }

  @Default("loss")
  default Param<String> validationMetric() {
    return new Param<>(
        uid(),
        "validationMetric",
        "the metric that decides which epoch is best: `loss`, or another validation metric such as"
            + " `accuracy` or `rmse`");
  }

  default String getValidationMetric() {
    return getOrDefault(validationMetric());
  }

  @Default("0")
  default IntParam patience() {
    return new IntParam(
        uid(),
        "patience",
        "the number of epochs without a better validation metric after which the fit stops and"
            + " returns its best epoch; 0 trains to the end and returns the last epoch (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getPatience() {
    return (Integer) getOrDefault(patience());
  }

  @Default("0.0")
  default DoubleParam validationTol() {
    return new DoubleParam(
        uid(),
        "validationTol",
        "the least improvement of the validation metric that counts as better (>= 0)",
        ParamValidators.gtEq(0));
  }

  default double getValidationTol() {
    return (Double) getOrDefault(validationTol());
  }

  @Default("")
  default Param<String> tensorBoardDir() {
    return new Param<>(
        uid(),
        "tensorBoardDir",
        "a folder on any Hadoop file system in which each fit writes a TensorBoard run");
  }

  default String getTensorBoardDir() {
    return getOrDefault(tensorBoardDir());
  }

  /**
   * The setters of these Params.
   *
   * @param <S> the stage itself
   */
  interface Setters<S extends Setters<S>> extends FitParams {
    default S setWeightCol(String value) {
      return Stages.with(self(), weightCol(), value);
    }

    default S setRandomCrop(int value) {
      return Stages.with(self(), randomCrop(), value);
    }

    default S setRandomMirror(boolean value) {
      return Stages.with(self(), randomMirror(), value);
    }

    default S setValidationIndicatorCol(String value) {
      return Stages.with(self(), validationIndicatorCol(), value);
    }

    default S setValidationFraction(double value) {
      return Stages.with(self(), validationFraction(), value);
    }

    default S setValidationMetric(String value) {
      return Stages.with(self(), validationMetric(), value);
    }

    default S setPatience(int value) {
      return Stages.with(self(), patience(), value);
    }

    default S setValidationTol(double value) {
      return Stages.with(self(), validationTol(), value);
    }

    default S setTensorBoardDir(String value) {
      return Stages.with(self(), tensorBoardDir(), value);
    }

    @SuppressWarnings("unchecked") // S is the implementing class.
    private S self() {
      return (S) this;
    }
  }
}
