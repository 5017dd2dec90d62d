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
    return new Param<>(uid(), "net", "the net, as prototxt text");
  }

  default String getNet() {
    return getOrDefault(net());
  }

  default Param<String> netFile() {
    return new Param<>(
        uid(),
        "netFile",
        "the path of the net's prototxt, or of an ONNX model with its weights, on any Hadoop file"
            + " system");
  }

  default String getNetFile() {
    return getOrDefault(netFile());
  }

  default Param<String> solverFile() {
    return new Param<>(
        uid(),
        "solverFile",
        "the path of a Caffe solver file; it supplies every setting whose Param is not set, the net"
            + " included");
  }

  default String getSolverFile() {
    return getOrDefault(solverFile());
  }

  @Default("")
  default Param<String> weightsFile() {
    return new Param<>(
        uid(),
        "weightsFile",
        "the path of a caffemodel or an ONNX model to start from; layers are matched by name");
  }

  default String getWeightsFile() {
    return getOrDefault(weightsFile());
  }

  @Default("")
  default Param<String> meanFile() {
    return new Param<>(
        uid(),
        "meanFile",
        "the path of a mean image (binaryproto), in place of the one that the net names");
  }

  default String getMeanFile() {
    return getOrDefault(meanFile());
  }

  @Default("[]")
  default StringArrayParam inputShapes() {
    return new StringArrayParam(
        this,
        "inputShapes",
        "the shape of one row of an input, as in data=1,28,28; data layers need it");
  }

  default String[] getInputShapes() {
    return getOrDefault(inputShapes());
  }

  @Default("false")
  default BooleanParam newHead() {
    return new BooleanParam(
        uid(),
        "newHead",
        "whether to resize the last layer before each loss for the labels, and start it afresh");
  }

  default boolean getNewHead() {
    return (Boolean) getOrDefault(newHead());
  }

  @Default("[]")
  default StringArrayParam frozenLayers() {
    return new StringArrayParam(
        this, "frozenLayers", "the layers that training leaves as they are");
  }

  default String[] getFrozenLayers() {
    return getOrDefault(frozenLayers());
  }

  @Default("")
  default Param<String> freezeUpTo() {
    return new Param<>(
        uid(), "freezeUpTo", "the last of the leading layers that training leaves as they are");
  }

  default String getFreezeUpTo() {
    return getOrDefault(freezeUpTo());
  }

  @Default("adam")
  default Param<String> solver() {
    return Choices.param(uid(), "solver", "the update rule", SolverSettings.TYPES);
  }

  default String getSolver() {
    return getOrDefault(solver());
  }

  @Default("1e-3")
  default DoubleParam learningRate() {
    return new DoubleParam(
        uid(), "learningRate", "the base step size (> 0)", ParamValidators.gt(0));
  }

  default double getLearningRate() {
    return (Double) getOrDefault(learningRate());
  }

  @Default("fixed")
  default Param<String> lrPolicy() {
    return Choices.param(
        uid(), "lrPolicy", "how the learning rate changes", SolverSettings.POLICIES);
  }

  default String getLrPolicy() {
    return getOrDefault(lrPolicy());
  }

  default DoubleParam lrGamma() {
    return new DoubleParam(
        uid(), "lrGamma", "the gamma of the step, exp, inv, multistep and sigmoid policies");
  }

  default double getLrGamma() {
    return (Double) getOrDefault(lrGamma());
  }

  default DoubleParam lrPower() {
    return new DoubleParam(uid(), "lrPower", "the power of the inv and poly policies");
  }

  default double getLrPower() {
    return (Double) getOrDefault(lrPower());
  }

  default IntParam lrStepSize() {
    return new IntParam(
        uid(),
        "lrStepSize",
        "the steps between drops of the step policy, or the sigmoid policy's midpoint (> 0)",
        ParamValidators.gt(0));
  }

  default int getLrStepSize() {
    return (Integer) getOrDefault(lrStepSize());
  }

  default IntArrayParam lrStepValues() {
    return new IntArrayParam(this, "lrStepValues", "the steps at which the multistep policy drops");
  }

  default int[] getLrStepValues() {
    return getOrDefault(lrStepValues());
  }

  @Default("0")
  default IntParam warmupSteps() {
    return new IntParam(
        uid(),
        "warmupSteps",
        "the steps over which the learning rate rises in a line from 0 (>= 0)",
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
        "what adaptive solvers add to their divisor (> 0)",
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
        "the greatest length of the gradient; a negative value means no limit");
  }

  default double getClipGradients() {
    return (Double) getOrDefault(clipGradients());
  }

  @Default("false")
  default BooleanParam lazyEmbeddings() {
    return new BooleanParam(
        uid(),
        "lazyEmbeddings",
        "whether sgd and adam, under l2, update only the rows of an Embed layer that a step gives a"
            + " gradient");
  }

  default boolean getLazyEmbeddings() {
    return (Boolean) getOrDefault(lazyEmbeddings());
  }

  @Default("0.0")
  default DoubleParam weightAveraging() {
    return new DoubleParam(
        uid(),
        "weightAveraging",
        "the decay of a moving average of the weights, which the fit validates and gives in their"
            + " place; 0 keeps none (>= 0 and < 1)",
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
        "the batches whose gradients make one step (> 0)",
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
        "the rows in a training batch, over all workers, and in a scoring batch; a data layer's own"
            + " if not set (> 0)",
        ParamValidators.gt(0));
  }

  default int getBatchSize() {
    return (Integer) getOrDefault(batchSize());
  }

  @Default("" + DEFAULT_EPOCHS)
  default IntParam epochs() {
    return new IntParam(
        uid(), "epochs", "how many times every row is trained on (> 0)", ParamValidators.gt(0));
  }

  default int getEpochs() {
    return (Integer) getOrDefault(epochs());
  }

  default IntParam maxSteps() {
    return new IntParam(
        uid(),
        "maxSteps",
        "the step after which the fit ends; if epochs is set too, whichever comes first (> 0)",
        ParamValidators.gt(0));
  }

  default int getMaxSteps() {
    return (Integer) getOrDefault(maxSteps());
  }

  @Default("0")
  default LongParam seed() {
    return new LongParam(
        uid(), "seed", "decides the first weights, the order of the rows, dropout and crops");
  }

  default long getSeed() {
    return (Long) getOrDefault(seed());
  }

  @Default("0")
  default IntParam numWorkers() {
    return new IntParam(
        uid(),
        "numWorkers",
        "how many tasks train together; 0 means one for each GPU, or else for each executor, but"
            + " with a base model at most one for every 32 rows of batchSize (>= 0)",
        ParamValidators.gtEq(0));
  }

  default int getNumWorkers() {
    return (Integer) getOrDefault(numWorkers());
  }

  @Default("auto")
  default Param<String> device() {
    return Choices.param(uid(), "device", "where to compute", Placement.DEVICES);
  }

  default String getDevice() {
    return getOrDefault(device());
  }

  @Default("fp32")
  default Param<String> precision() {
    return Choices.param(
        uid(),
        "precision",
        "how far the factors of matrix products may be rounded, where that is faster; int8 is for"
            + " scoring, and a fit with it trains in fp32",
        Blueprint.PRECISIONS);
  }

  default String getPrecision() {
    return getOrDefault(precision());
  }
}
