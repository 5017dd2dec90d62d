package cortado.ml.param;

import org.apache.spark.ml.param.Param;

/** The Params that {@code NeuralNetEmbedder} and its model add. */
public interface NeuralNetEmbedderParams extends BaseModelParams {
  @Default("text")
  default Param<String> inputCol() {
    return new Param<>(uid(), "inputCol", "the column of texts or images to embed");
  }

  default String getInputCol() {
    return getOrDefault(inputCol());
  }

  @Default("embedding")
  default Param<String> outputCol() {
    return new Param<>(uid(), "outputCol", "the output column of embeddings, which are Vectors");
  }

  default String getOutputCol() {
    return getOrDefault(outputCol());
  }

  /**
   * The setters of these Params.
   *
   * @param <S> the stage itself
   */
  interface Setters<S extends Setters<S>> extends NeuralNetEmbedderParams {
    default S setInputCol(String value) {
      return Stages.with(self(), inputCol(), value);
    }

    default S setOutputCol(String value) {
      return Stages.with(self(), outputCol(), value);
    }

    @SuppressWarnings("unchecked") // S is the implementing class.
    private S self() {
      return (S) this;
    }
  }
}
