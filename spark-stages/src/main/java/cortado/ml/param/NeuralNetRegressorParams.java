package cortado.ml.param;

import java.util.List;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;

/** The Params that {@code NeuralNetRegressor} and its model add. */
public interface NeuralNetRegressorParams extends NeuralNetPredictorParams {
  @Default("squaredError")
  default Param<String> loss() {
    return Choices.param(
        uid(),
        "loss",
        "the loss to use if the net has none of its own",
        List.of("squaredError", "huber"));
  }

  default String getLoss() {
    return getOrDefault(loss());
  }

  @Default("1.0")
  default DoubleParam huberDelta() {
    return new DoubleParam(
        uid(),
        "huberDelta",
        "the error beyond which the Huber loss is linear; if the default net scales the target, it"
            + " is in standard deviations (> 0)",
        ParamValidators.gt(0));
  }

  default double getHuberDelta() {
    return (Double) getOrDefault(huberDelta());
  }
}
