package cortado.ml.param;

import cortado.runtime.exec.Placement;
import cortado.runtime.optim.SolverSettings;
import cortado.runtime.plan.Blueprint;
import org.apache.spark.ml.param.*;
import org.apache.spark.ml.param.DoubleParam;
import org.apache.spark.ml.param.IntParam;
import org.apache.spark.ml.param.LongParam;
import org.apache.spark.ml.param.Param;
import org.apache.spark.ml.param.ParamValidators;

/**
 * The Params of Cortado's estimators and their models. A Param that is set wins over the solver
 * file, and the solver file over the Param's default.
 *
 * <p>Each method makes a new Param, which equals any other of the same owner and name. Fields would
 * still be null when Spark's constructors first look for them.
 */
public interface NeuralNetParams extends ClusterParams, FitParams, InputParams {
  int DEFAULT_BATCH_SIZE = 64;
  int DEFAULT_EPOCHS = 10;

  default Param<String> net() {
    return new Param<>(uid(), "net", "the net, as prototxt text or a `NetBuilder`");
  }

  default String getNet() {
    return getOrDefault(net());
  }

  default Param<String> netFile() {
    return new Param<>(
        uid(),
        "netFile",
        "the path of the net, as a prototxt or an ONNX model, on any Hadoop file system");
  }

  default String getNetFile() {
    return getOrDefault(netFile());
  }

  default Param<String> solverFile() {
    return new Param<>(
        uid(),
        "solverFile",
        "the path of a Caffe solver file, which supplies the net and every other setting whose"
            + " Param is not set");
  }

  default String getSolverFile() {
    return getOrDefault(solverFile());
  }

  @Default("")
  default Param<String> weightsFile() {
    return new Param<>(
        uid(),
        "weightsFile",
        "the path of a caffemodel or an ONNX model with the initial weights, which are matched by"
            + " layer name");
  }

  default String getWeightsFile() {
    return getOrDefault(weightsFile());
  }

  @Default("")
  default Param<String> meanFile() {
    return new Param<>(
        uid(),
        "meanFile",
        "the path of a mean image (binaryproto), which replaces the one that the net names");
  }

  default String getMeanFile() {
    return getOrDefault(meanFile());
  }

  @Default("[]")
  default StringArrayParam inputShapes() {
    return new StringArrayParam(
        this,
        "inputShapes",
        "the shape of one row of each input, as in `data=1,28,28`, where the net does not give it");
  }

  default String[] getInputShapes() {
    return getOrDefault(inputShapes());
  }

  @Default("false")
  default BooleanParam newHead() {
    return new BooleanParam(
        uid(),
        "newHead",
        "whether the last layer before each loss is resized to fit the labels and initialized"
            + " again");
  }

  default boolean getNewHead() {
    return (Boolean) getOrDefault(newHead());
  }

  @Default("[]")
  default StringArrayParam frozenLayers() {
    return new StringArrayParam(
        this, "frozenLayers", "the names of layers whose weights are not trained");
  }

  default String[] getFrozenLayers() {
    return getOrDefault(frozenLayers());
  }

  @Default("")
  default Param<String> freezeUpTo() {
    return new Param<>(
        uid(),
        "freezeUpTo",
        "the name of a layer that is frozen together with all layers before it");
  }

  default String getFreezeUpTo() {
    return getOrDefault(freezeUpTo());
  }

  @Default("adam")
  default Param<String> solver() {
    return Choices.param(uid(), "solver", "the optimizer", SolverSettings.TYPES);
  }

  default String getSolver() {
    return getOrDefault(solver());
  }

  @Default("1e-3")
  default DoubleParam learningRate() {
    return new DoubleParam(
        uid(), "learningRate", "the base learning rate (> 0)", ParamValidators.gt(0));
  }

  default double getLearningRate() {
    return (Double) getOrDefault(learningRate());
  }

  @Default("fixed")
  default Param<String> lrPolicy() {
    return Choices.param(uid(), "lrPolicy", "the learning rate schedule", SolverSettings.POLICIES);
  }

  default String getLrPolicy() {
    return getOrDefault(lrPolicy());
  }

  default DoubleParam lrGamma() {
    return new DoubleParam(
        uid(),
        "lrGamma",
        "the gamma of the `step`, `exp`, `inv`, `multistep` and `sigmoid` schedules");
  }

  default double getLrGamma() {
    return (Double) getOrDefault(lrGamma());
  }

  default DoubleParam lrPower() {
    return new DoubleParam(uid(), "lrPower", "the power of the `inv` and `poly` schedules");
  }

  default double getLrPower() {
    return (Double) getOrDefault(lrPower());
  }

  default IntParam lrStepSize() {
    return new IntParam(
        uid(),
        "lrStepSize",
        "the number of steps between two drops of the `step` schedule, or the midpoint of"
            + " `sigmoid` (> 0)",
        ParamValidators.gt(0));
  }

  default int getLrStepSize() {
    return (Integer) getOrDefault(lrStepSize());
  }

  default IntArrayParam lrStepValues() {
    return new IntArrayParam(
        this, "lrStepValues", "the steps at which the `multistep` schedule drops");
  }

  default int[] getLrStepValues() {
    return getOrDefault(lrStepValues());
  }

  @Default("0")
  default IntParam warmupSteps() {
    return new IntParam(
        uid(),
        "warmupSteps",
        "the number of steps over which the learning rate rises linearly from 0 (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getWarmupSteps() {
    return (Integer) getOrDefault(warmupSteps());
  }

  @Default("0.9")
  default DoubleParam momentum() {
    return new DoubleParam(
        uid(),
        "momentum",
        "the momentum of SGD and Nesterov, AdaDelta's decay, or Adam's beta1 (>= 0 and < 1)",
        ParamValidators.inRange(0, 1, true, false));
  }

  default double getMomentum() {
    return (Double) getOrDefault(momentum());
  }

  @Default("0.999")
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

  @Default("0.99")
  default DoubleParam rmsDecay() {
    return new DoubleParam(
        uid(),
        "rmsDecay",
        "RMSProp's decay (>= 0 and < 1)",
        ParamValidators.inRange(0, 1, true, false));
  }

  default double getRmsDecay() {
    return (Double) getOrDefault(rmsDecay());
  }

  @Default("1e-8")
  default DoubleParam epsilon() {
    return new DoubleParam(
        uid(),
        "epsilon",
        "the small number that adaptive solvers add to their denominator (> 0)",
        ParamValidators.gt(0));
  }

  default double getEpsilon() {
    return (Double) getOrDefault(epsilon());
  }

  @Default("0.0")
  default DoubleParam weightDecay() {
    return new DoubleParam(
        uid(), "weightDecay", "the strength of the regularization (>= 0)", ParamValidators.gtEq(0));
  }

  default double getWeightDecay() {
    return (Double) getOrDefault(weightDecay());
  }

  @Default("l2")
  default Param<String> regularization() {
    return Choices.param(
        uid(), "regularization", "the kind of weight decay", SolverSettings.REGULARIZATIONS);
  }

  default String getRegularization() {
    return getOrDefault(regularization());
  }

  @Default("-1.0")
  default DoubleParam clipGradients() {
    return new DoubleParam(
        uid(),
        "clipGradients",
        "the largest L2 norm of the gradient, to which a larger one is scaled down; a negative"
            + " value turns clipping off");
  }

  default double getClipGradients() {
    return (Double) getOrDefault(clipGradients());
  }

  @Default("false")
  default BooleanParam lazyEmbeddings() {
    return new BooleanParam(
        uid(),
        "lazyEmbeddings",
        "whether a step updates only the rows of an embedding table that have a gradient; this"
            + " applies to `sgd` and `adam` with `l2`");
  }

  default boolean getLazyEmbeddings() {
    return (Boolean) getOrDefault(lazyEmbeddings());
  }

  @Default("0.0")
  default DoubleParam weightAveraging() {
    return new DoubleParam(
        uid(),
        "weightAveraging",
        "the decay of a moving average of the weights, which the fit validates and returns in"
            + " place of the weights; 0 turns it off (>= 0 and < 1)",
        ParamValidators.inRange(0, 1, true, false));
  }

  default double getWeightAveraging() {
    return (Double) getOrDefault(weightAveraging());
  }

  @Default("1")
  default IntParam iterSize() {
    return new IntParam(
        uid(),
        "iterSize",
        "the number of batches whose gradients are accumulated for one step (> 0)",
        ParamValidators.gt(0));
  }

  default int getIterSize() {
    return (Integer) getOrDefault(iterSize());
  }

  @Default("" + DEFAULT_BATCH_SIZE)
  default IntParam batchSize() {
    return new IntParam(
        uid(),
        "batchSize",
        "the number of rows in a training batch, over all workers, and in a scoring batch; if not"
            + " set, a data layer's own size is used (> 0)",
        ParamValidators.gt(0));
  }

  default int getBatchSize() {
    return (Integer) getOrDefault(batchSize());
  }

  @Default("" + DEFAULT_EPOCHS)
  default IntParam epochs() {
    return new IntParam(
        uid(),
        "epochs",
        "the number of passes over the training rows (> 0)",
        ParamValidators.gt(0));
  }

  default int getEpochs() {
    return (Integer) getOrDefault(epochs());
  }

  default IntParam maxSteps() {
    return new IntParam(
        uid(),
        "maxSteps",
        "the number of steps after which the fit ends; if `epochs` is set too, the earlier limit"
            + " applies (> 0)",
        ParamValidators.gt(0));
  }

  default int getMaxSteps() {
    return (Integer) getOrDefault(maxSteps());
  }

  @Default("0")
  default LongParam seed() {
    return new LongParam(
        uid(),
        "seed",
        "the random seed for the initial weights, the order of the rows, dropout and crops");
  }

  default long getSeed() {
    return (Long) getOrDefault(seed());
  }

  @Default("0")
  default IntParam numWorkers() {
    return new IntParam(
        uid(),
        "numWorkers",
        "the number of tasks that train together; 0 means one for each GPU, or else for each"
            + " executor, but with a base model at most one for every 32 rows of `batchSize` (>="
            + " 0)",
        ParamValidators.gtEq(0));
  }

  default int getNumWorkers() {
    return (Integer) getOrDefault(numWorkers());
  }

  @Default("auto")
  default Param<String> device() {
    return Choices.param(uid(), "device", "the backend that computes", Placement.DEVICES);
  }

  default String getDevice() {
    return getOrDefault(device());
  }

  @Default("fp32")
  default Param<String> precision() {
    return Choices.param(
        uid(),
        "precision",
        "the precision to which the operands of matrix products may be rounded, where that is"
            + " faster; `int8` is for scoring, and a fit with it trains in `fp32`",
        Blueprint.PRECISIONS);
  }

  default String getPrecision() {
    return getOrDefault(precision());
  }
}
