package cortado.ml.param;

import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;

/** The Params of a stage that starts from a Hugging Face model. */
public interface BaseModelParams extends NeuralNetParams {
  @Default("")
  default Param<String> baseModel() {
    return new Param<>(
        uid(),
        "baseModel",
        "the Hugging Face model to start from: a folder on any Hadoop file system, or a hub name"
            + " with an optional `@revision`");
  }

  default String getBaseModel() {
    return getOrDefault(baseModel());
  }

  @Default("")
  default Param<String> textPairCol() {
    return new Param<>(
        uid(),
        "textPairCol",
        "a column with a second text; a classifier or regressor reads both texts together, and an"
            + " embedder's fit learns to embed them close to each other");
  }

  default String getTextPairCol() {
    return getOrDefault(textPairCol());
  }

  @Default("0")
  default IntParam maxTokens() {
    return new IntParam(
        uid(),
        "maxTokens",
        "the number of tokens at which a text, or a pair that is read together, is truncated; 0"
            + " uses the model's own limit (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getMaxTokens() {
    return (Integer) getOrDefault(maxTokens());
  }

  @Default("0")
  default IntParam loraRank() {
    return new IntParam(
        uid(),
        "loraRank",
        "the rank of the LoRA adapters that are trained in place of the base model's weights; 0"
            + " trains all weights (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getLoraRank() {
    return (Integer) getOrDefault(loraRank());
  }

  /**
   * The setters of the Params by which texts are read.
   *
   * @param <S> the stage itself
   */
  interface TextSetters<S extends TextSetters<S>> extends BaseModelParams {
    default S setTextPairCol(String value) {
      return Stages.with(reader(), textPairCol(), value);
    }

    default S setMaxTokens(int value) {
      return Stages.with(reader(), maxTokens(), value);
    }

    @SuppressWarnings("unchecked") // S is the implementing class.
    private S reader() {
      return (S) this;
    }
  }

  /**
   * The setters of all of these Params.
   *
   * @param <E> the estimator itself
   */
  interface Setters<E extends Setters<E>> extends TextSetters<E> {
    default E setBaseModel(String value) {
      return Stages.with(estimator(), baseModel(), value);
    }

    default E setLoraRank(int value) {
      return Stages.with(estimator(), loraRank(), value);
    }

    @SuppressWarnings("unchecked") // E is the implementing class.
    private E estimator() {
      return (E) this;
    }
  }
}
