package cortado.ml.param;

import org.apache.spark.ml.param.BooleanParam;
import org.apache.spark.ml.param.IntArrayParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.StringArrayParam;
import org.apache.spark.ml.param.shared.HasFeaturesCol;
import org.apache.spark.ml.param.shared.HasLabelCol;

/** The Params that the classifier, the regressor and their models share. */
public interface NeuralNetPredictorParams
    extends NeuralNetMappingParams, BaseModelParams, HasFeaturesCol, HasLabelCol {
  @Default("")
  default Param<String> outputBlob() {
    return new Param<>(
        uid(),
        "outputBlob",
        "the blob that becomes `rawPrediction`, or a regressor's `prediction`; if empty, it is"
            + " found from the net's loss or last Softmax");
  }

  default String getOutputBlob() {
    return getOrDefault(outputBlob());
  }

  default IntArrayParam hiddenLayers() {
    return new IntArrayParam(
        this,
        "hiddenLayers",
        "the widths of the hidden layers, which make the default net a plain ReLU perceptron; if"
            + " not set, the net is chosen from the data");
  }

  default int[] getHiddenLayers() {
    return getOrDefault(hiddenLayers());
  }

  @Default("[]")
  default StringArrayParam categoricalCols() {
    return new StringArrayParam(
        this,
        "categoricalCols",
        "columns that the default net treats as categories, with a learned embedding for each"
            + " value");
  }

  default String[] getCategoricalCols() {
    return getOrDefault(categoricalCols());
  }

  @Default("[]")
  default StringArrayParam featuresCols() {
    return new StringArrayParam(
        this,
        "featuresCols",
        "the raw columns to learn from, such as numbers, strings, dates and arrays; the default"
            + " net reads them in place of `featuresCol`");
  }

  default String[] getFeaturesCols() {
    return getOrDefault(featuresCols());
  }

  @Default("true")
  default BooleanParam standardization() {
    return new BooleanParam(
        uid(),
        "standardization",
        "whether the default net centres and scales each feature, and each target of a regressor");
  }

  default boolean getStandardization() {
    return (Boolean) getOrDefault(standardization());
  }

  @Default("")
  default Param<String> contribPredictionCol() {
    return new Param<>(
        uid(),
        "contribPredictionCol",
        "an output column with each feature's contribution to the row's score, followed by the"
            + " baseline; if empty, none is added");
  }

  default String getContribPredictionCol() {
    return getOrDefault(contribPredictionCol());
  }

  @Default("false")
  default BooleanParam freezeBase() {
    return new BooleanParam(
        uid(), "freezeBase", "whether the base model is frozen, so that only the head is trained");
  }

  default boolean getFreezeBase() {
    return (Boolean) getOrDefault(freezeBase());
  }

  /**
   * The setters of these Params.
   *
   * @param <S> the stage itself
   */
  interface Setters<S extends Setters<S>> extends NeuralNetPredictorParams {
    default S setOutputBlob(String value) {
      return Stages.with(self(), outputBlob(), value);
    }

    default S setHiddenLayers(int... value) {
      return Stages.with(self(), hiddenLayers(), value);
    }

    default S setFeaturesCols(String... value) {
      return Stages.with(self(), featuresCols(), value);
    }

    default S setCategoricalCols(String... value) {
      return Stages.with(self(), categoricalCols(), value);
    }

    default S setContribPredictionCol(String value) {
      return Stages.with(self(), contribPredictionCol(), value);
    }

    default S setFreezeBase(boolean value) {
      return Stages.with(self(), freezeBase(), value);
    }

    default S setStandardization(boolean value) {
      return Stages.with(self(), standardization(), value);
    }

    @SuppressWarnings("unchecked") // S is the implementing class.
    private S self() {
      return (S) this;
    }
  }
}
