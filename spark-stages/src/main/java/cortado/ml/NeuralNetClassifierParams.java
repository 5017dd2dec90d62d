package cortado.ml;

import org.apache.spark.ml.param.Param;

/** The Params that {@link NeuralNetClassifier} and its model add. */
public interface NeuralNetClassifierParams extends NeuralNetParams {
  default Param<String> outputBlob() {
    return new Param<>(
        uid(),
        "outputBlob",
        "the blob that is rawPrediction; if empty, the first bottom of the heaviest loss, or else"
            + " of the last Softmax");
  }

  default String getOutputBlob() {
    return getOrDefault(outputBlob());
  }
}
