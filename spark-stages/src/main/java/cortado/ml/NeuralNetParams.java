package cortado.ml;

import cortado.runtime.Placement;
import cortado.runtime.solver.SolverSettings;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;
import org.apache.spark.ml.param.Params;

/**
 * The Params of Cortado's estimators and their models.
 *
 * <p>Each method makes a new Param, which equals any other of the same owner and name. Fields would
 * still be null when Spark's constructors first look for them.
 */
public interface NeuralNetParams extends Params {
  default Param<String> net() {
    return new Param<>(uid(), "net", "the net, as prototxt text");
  }

  default String getNet() {
    return getOrDefault(net());
  }

  default Param<String> netFile() {
    return new Param<>(
        uid(), "netFile", "the path of the net's prototxt, on any Hadoop file system");
  }

  default String getNetFile() {
    return getOrDefault(netFile());
  }

  default Param<String> solver() {
    return Choices.param(uid(), "solver", "the update rule", SolverSettings.TYPES);
  }

  default String getSolver() {
    return getOrDefault(solver());
  }

  default DoubleParam learningRate() {
    return new DoubleParam(uid(), "learningRate", "the step size (> 0)", ParamValidators.gt(0));
  }

  default double getLearningRate() {
    return (Double) getOrDefault(learningRate());
  }

  default DoubleParam momentum() {
    return new DoubleParam(
        uid(),
        "momentum",
        "SGD's momentum, or Adam's beta1 (>= 0 and < 1)",
        ParamValidators.inRange(0, 1, true, false));
  }

  default double getMomentum() {
    return (Double) getOrDefault(momentum());
  }

  default DoubleParam momentum2() {
    return new DoubleParam(
        uid(),
        "momentum2",
        "Adam's beta2 (>= 0 and < 1)",
        ParamValidators.inRange(0, 1, true, false));
  }

  default double getMomentum2() {
    return (Double) getOrDefault(momentum2());
  }

  default DoubleParam epsilon() {
    return new DoubleParam(
        uid(),
        "epsilon",
        "what adaptive solvers add to their divisor (> 0)",
        ParamValidators.gt(0));
  }

  default double getEpsilon() {
    return (Double) getOrDefault(epsilon());
  }

  default DoubleParam weightDecay() {
    return new DoubleParam(
        uid(), "weightDecay", "the strength of the regularization (>= 0)", ParamValidators.gtEq(0));
  }

  default double getWeightDecay() {
    return (Double) getOrDefault(weightDecay());
  }

  default IntParam batchSize() {
    return new IntParam(
        uid(),
        "batchSize",
        "the rows in a training step, over all workers, and in a scoring batch (> 0)",
        ParamValidators.gt(0));
  }

  default int getBatchSize() {
    return (Integer) getOrDefault(batchSize());
  }

  default IntParam epochs() {
    return new IntParam(
        uid(), "epochs", "how many times every row is trained on (> 0)", ParamValidators.gt(0));
  }

  default int getEpochs() {
    return (Integer) getOrDefault(epochs());
  }

  default LongParam seed() {
    return new LongParam(
        uid(), "seed", "decides the first weights, the order of the rows and dropout");
  }

  default long getSeed() {
    return (Long) getOrDefault(seed());
  }

  default IntParam numWorkers() {
    return new IntParam(
        uid(),
        "numWorkers",
        "how many tasks train together; 0 means one for each GPU, or else for each executor (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getNumWorkers() {
    return (Integer) getOrDefault(numWorkers());
  }

  default Param<String> device() {
    return Choices.param(uid(), "device", "where to compute", Placement.DEVICES);
  }

  default String getDevice() {
    return getOrDefault(device());
  }
}
