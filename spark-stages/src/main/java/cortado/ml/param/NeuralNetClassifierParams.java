package cortado.ml.param;

import java.util.List;
import org.apache.spark.ml.param.Param;

/** The Params that {@code NeuralNetClassifier} and its model add. */
public interface NeuralNetClassifierParams extends NeuralNetPredictorParams {
  @Default("none")
  default Param<String> classWeight() {
    return Choices.param(
        uid(),
        "classWeight",
        "whether the row weights are scaled so that every class has the same total weight",
        List.of("none", "balanced"));
  }

  default String getClassWeight() {
    return getOrDefault(classWeight());
  }

  @Default("predictedLabel")
  default Param<String> predictedLabelCol() {
    return new Param<>(
        uid(),
        "predictedLabelCol",
        "the output column with the predicted label itself, if the labels are strings or booleans");
  }

  default String getPredictedLabelCol() {
    return getOrDefault(predictedLabelCol());
  }
}
