"""The stages' Params. PythonParamsTest writes this file from Java's, so do not edit it.

A Param without accessors here inherits PySpark's.
"""

# ruff: noqa: E501

from pyspark.ml.param import Params, shared

from cortado.ml._settings import (
    Flag,
    Location,
    Net,
    Real,
    Reals,
    Text,
    Texts,
    Whole,
    Wholes,
    accessors,
    keywords,
    optional_accessors,
)


@keywords
class AccuracyEvaluatorParams(Params):
    ignoreLabel: Whole = Whole("a label whose rows are left out")
    getIgnoreLabel, setIgnoreLabel = optional_accessors(ignoreLabel)
    labelCol: Text = Text("the column of labels: whole numbers from 0, or the names of the classes", "label")
    getLabelCol, setLabelCol = accessors(labelCol)
    metricLabel: Whole = Whole("the label that `accuracyByLabel` measures (>= 0)", 0)
    getMetricLabel, setMetricLabel = accessors(metricLabel)
    metricName: Text = Text("whether to measure all rows, the mean of the labels' accuracies, or only the rows of `metricLabel` (one of `accuracy`, `balancedAccuracy`, `accuracyByLabel`)", "accuracy")
    getMetricName, setMetricName = accessors(metricName)
    predictionCol: Text = Text("the column of predictions, which is used if `topK` is 1 and the data has this column", "prediction")
    getPredictionCol, setPredictionCol = accessors(predictionCol)
    rawPredictionCol: Text = Text("the column with each class's score or probability, which is used otherwise", "rawPrediction")
    getRawPredictionCol, setRawPredictionCol = accessors(rawPredictionCol)
    topK: Whole = Whole("how many of the highest scores may hold the label for a row to count as correct; a tie counts as wrong (> 0)", 1)
    getTopK, setTopK = accessors(topK)
    weightCol: Text = Text("a column of row weights, which say how many times each row counts; if empty, every row counts once", "")
    getWeightCol, setWeightCol = accessors(weightCol)


@keywords
class ClusterParams(Params):
    aggregation: Text = Text("whether the workers add their gradients at every step, or train alone and average their weights after each round (one of `sync`, `rounds`)", "sync")
    getAggregation, setAggregation = accessors(aggregation)
    checkpointDir: Location = Location("a folder on any Hadoop file system for checkpoints, from which a new driver resumes the fit", "")
    getCheckpointDir, setCheckpointDir = accessors(checkpointDir)
    gradientExchange: Text = Text("whether `sync` adds the gradients on the driver or among the workers; `auto` chooses by their size (one of `auto`, `driver`, `peers`)", "auto")
    getGradientExchange, setGradientExchange = accessors(gradientExchange)
    gradientPrecision: Text = Text("the type in which `sync` sends gradients; `bf16` halves the bytes, and the sum is still computed in 32 bits (one of `float32`, `bf16`)", "float32")
    getGradientPrecision, setGradientPrecision = accessors(gradientPrecision)
    localSteps: Whole = Whole("the number of steps in a round; the end of an epoch also ends a round (> 0)", 50)
    getLocalSteps, setLocalSteps = accessors(localSteps)
    maxRestarts: Whole = Whole("how many times a fit may restart from the same snapshot before it fails (>= 0)", 3)
    getMaxRestarts, setMaxRestarts = accessors(maxRestarts)
    snapshotSeconds: Whole = Whole("the seconds of training between two snapshots; 0 takes one after every step (>= 0)", 30)
    getSnapshotSeconds, setSnapshotSeconds = accessors(snapshotSeconds)
    workerTimeoutSeconds: Whole = Whole("the seconds without a heartbeat or progress after which a worker counts as lost (> 0)", 30)
    getWorkerTimeoutSeconds, setWorkerTimeoutSeconds = accessors(workerTimeoutSeconds)


@keywords
class FitParams(shared.HasWeightCol):
    patience: Whole = Whole("the number of epochs without a better validation metric after which the fit stops and returns its best epoch; 0 trains to the end and returns the last epoch (>= 0)", 0)
    getPatience, setPatience = accessors(patience)
    randomCrop: Whole = Whole("the most pixels by which training moves an image's crop from the centre, along each axis (>= 0)", 0)
    getRandomCrop, setRandomCrop = accessors(randomCrop)
    randomMirror: Flag = Flag("whether training mirrors half of the images, chosen at random", False)
    getRandomMirror, setRandomMirror = accessors(randomMirror)
    tensorBoardDir: Location = Location("a folder on any Hadoop file system in which each fit writes a TensorBoard run", "")
    getTensorBoardDir, setTensorBoardDir = accessors(tensorBoardDir)
    validationFraction: Real = Real("the approximate share of the rows to hold out for validation, chosen by their content and the seed (>= 0 and < 1)", 0.0)
    getValidationFraction, setValidationFraction = accessors(validationFraction)
    validationIndicatorCol: Text = Text("a boolean column that is true for the rows to hold out for validation", "")
    getValidationIndicatorCol, setValidationIndicatorCol = accessors(validationIndicatorCol)
    validationMetric: Text = Text("the metric that decides which epoch is best: `loss`, or another validation metric such as `accuracy` or `rmse`", "loss")
    getValidationMetric, setValidationMetric = accessors(validationMetric)
    validationTol: Real = Real("the least improvement of the validation metric that counts as better (>= 0)", 0.0)
    getValidationTol, setValidationTol = accessors(validationTol)
    weightCol: Text = Text("a column of row weights, which say how many times each row counts; if empty, every row counts once", "")
    getWeightCol, setWeightCol = accessors(weightCol)


@keywords
class InputParams(Params):
    channelOrder: Text = Text("the order of the colour channels; if not set, an input with Caffe's own transform gets `bgr` (one of `rgb`, `bgr`)", "rgb")
    getChannelOrder, setChannelOrder = accessors(channelOrder)
    handleInvalid: Text = Text("what to do with an invalid row: fail, leave it out, or give it null outputs in `transform` (one of `error`, `skip`, `keep`)", "error")
    getHandleInvalid, setHandleInvalid = accessors(handleInvalid)
    imageMean: Reals = Reals("the mean that is subtracted from scaled pixels: one value, or one for each channel in the net's order", [0.0])
    getImageMean, setImageMean = accessors(imageMean)
    imageResize: Whole = Whole("the size in pixels to which an image's short side is resized before the centre is cropped; 0 uses the least size that covers the net's input (>= 0)", 0)
    getImageResize, setImageResize = accessors(imageResize)
    imageRounding: Flag = Flag("whether a resized 8-bit image is rounded to whole pixel values, as in Pillow, so that it can be stored as bytes", True)
    getImageRounding, setImageRounding = accessors(imageRounding)
    imageScale: Real = Real("the factor by which pixel values from 0 to 255 are multiplied; if not set, an input with Caffe's own transform gets 1 (> 0)", 0.00392156862745098)
    getImageScale, setImageScale = accessors(imageScale)
    imageStd: Reals = Reals("the standard deviation by which pixels are then divided: one value, or one for each channel in the net's order", [1.0])
    getImageStd, setImageStd = accessors(imageStd)


@keywords
class NeuralNetParams(ClusterParams, FitParams, InputParams):
    batchSize: Whole = Whole("the number of rows in a training batch, over all workers, and in a scoring batch; if not set, a data layer's own size is used (> 0)", 64)
    getBatchSize, setBatchSize = accessors(batchSize)
    clipGradients: Real = Real("the largest L2 norm of the gradient, to which a larger one is scaled down; a negative value turns clipping off", -1.0)
    getClipGradients, setClipGradients = accessors(clipGradients)
    device: Text = Text("the backend that computes (one of `auto`, `portable`, `cpu`, `cuda`)", "auto")
    getDevice, setDevice = accessors(device)
    epochs: Whole = Whole("the number of passes over the training rows (> 0)", 10)
    getEpochs, setEpochs = accessors(epochs)
    epsilon: Real = Real("the small number that adaptive solvers add to their denominator (> 0)", 1.0E-8)
    getEpsilon, setEpsilon = accessors(epsilon)
    freezeUpTo: Text = Text("the name of a layer that is frozen together with all layers before it", "")
    getFreezeUpTo, setFreezeUpTo = accessors(freezeUpTo)
    frozenLayers: Texts = Texts("the names of layers whose weights are not trained", [])
    getFrozenLayers, setFrozenLayers = accessors(frozenLayers)
    inputShapes: Texts = Texts("the shape of one row of each input, as in `data=1,28,28`, where the net does not give it", [])
    getInputShapes, setInputShapes = accessors(inputShapes)
    iterSize: Whole = Whole("the number of batches whose gradients are accumulated for one step (> 0)", 1)
    getIterSize, setIterSize = accessors(iterSize)
    lazyEmbeddings: Flag = Flag("whether a step updates only the rows of an embedding table that have a gradient; this applies to `sgd` and `adam` with `l2`", False)
    getLazyEmbeddings, setLazyEmbeddings = accessors(lazyEmbeddings)
    learningRate: Real = Real("the base learning rate (> 0)", 0.001)
    getLearningRate, setLearningRate = accessors(learningRate)
    lrGamma: Real = Real("the gamma of the `step`, `exp`, `inv`, `multistep` and `sigmoid` schedules")
    getLrGamma, setLrGamma = optional_accessors(lrGamma)
    lrPolicy: Text = Text("the learning rate schedule (one of `fixed`, `step`, `exp`, `inv`, `multistep`, `poly`, `sigmoid`, `cosine`)", "fixed")
    getLrPolicy, setLrPolicy = accessors(lrPolicy)
    lrPower: Real = Real("the power of the `inv` and `poly` schedules")
    getLrPower, setLrPower = optional_accessors(lrPower)
    lrStepSize: Whole = Whole("the number of steps between two drops of the `step` schedule, or the midpoint of `sigmoid` (> 0)")
    getLrStepSize, setLrStepSize = optional_accessors(lrStepSize)
    lrStepValues: Wholes = Wholes("the steps at which the `multistep` schedule drops")
    getLrStepValues, setLrStepValues = optional_accessors(lrStepValues)
    maxSteps: Whole = Whole("the number of steps after which the fit ends; if `epochs` is set too, the earlier limit applies (> 0)")
    getMaxSteps, setMaxSteps = optional_accessors(maxSteps)
    meanFile: Location = Location("the path of a mean image (binaryproto), which replaces the one that the net names", "")
    getMeanFile, setMeanFile = accessors(meanFile)
    momentum: Real = Real("the momentum of SGD and Nesterov, AdaDelta's decay, or Adam's beta1 (>= 0 and < 1)", 0.9)
    getMomentum, setMomentum = accessors(momentum)
    momentum2: Real = Real("Adam's beta2 (>= 0 and < 1)", 0.999)
    getMomentum2, setMomentum2 = accessors(momentum2)
    net: Net = Net("the net, as prototxt text or a `NetBuilder`")
    getNet, setNet = optional_accessors(net)
    netFile: Location = Location("the path of the net, as a prototxt or an ONNX model, on any Hadoop file system")
    getNetFile, setNetFile = optional_accessors(netFile)
    newHead: Flag = Flag("whether the last layer before each loss is resized to fit the labels and initialized again", False)
    getNewHead, setNewHead = accessors(newHead)
    numWorkers: Whole = Whole("the number of tasks that train together; 0 means one for each GPU, or else for each executor, but with a base model at most one for every 32 rows of `batchSize` (>= 0)", 0)
    getNumWorkers, setNumWorkers = accessors(numWorkers)
    precision: Text = Text("the precision to which the operands of matrix products may be rounded, where that is faster; `int8` is for scoring, and a fit with it trains in `fp32` (one of `fp32`, `tf32`, `bf16`, `int8`)", "fp32")
    getPrecision, setPrecision = accessors(precision)
    regularization: Text = Text("the kind of weight decay (one of `l2`, `l1`, `decoupled`)", "l2")
    getRegularization, setRegularization = accessors(regularization)
    rmsDecay: Real = Real("RMSProp's decay (>= 0 and < 1)", 0.99)
    getRmsDecay, setRmsDecay = accessors(rmsDecay)
    seed: Whole = Whole("the random seed for the initial weights, the order of the rows, dropout and crops", 0)
    getSeed, setSeed = accessors(seed)
    solver: Text = Text("the optimizer (one of `sgd`, `nesterov`, `adagrad`, `rmsprop`, `adadelta`, `adam`)", "adam")
    getSolver, setSolver = accessors(solver)
    solverFile: Location = Location("the path of a Caffe solver file, which supplies the net and every other setting whose Param is not set")
    getSolverFile, setSolverFile = optional_accessors(solverFile)
    warmupSteps: Whole = Whole("the number of steps over which the learning rate rises linearly from 0 (>= 0)", 0)
    getWarmupSteps, setWarmupSteps = accessors(warmupSteps)
    weightAveraging: Real = Real("the decay of a moving average of the weights, which the fit validates and returns in place of the weights; 0 turns it off (>= 0 and < 1)", 0.0)
    getWeightAveraging, setWeightAveraging = accessors(weightAveraging)
    weightDecay: Real = Real("the strength of the regularization (>= 0)", 0.0)
    getWeightDecay, setWeightDecay = accessors(weightDecay)
    weightsFile: Location = Location("the path of a caffemodel or an ONNX model with the initial weights, which are matched by layer name", "")
    getWeightsFile, setWeightsFile = accessors(weightsFile)


@keywords
class BaseModelParams(NeuralNetParams):
    baseModel: Location = Location("the Hugging Face model to start from: a folder on any Hadoop file system, or a hub name with an optional `@revision`", "")
    getBaseModel, setBaseModel = accessors(baseModel)
    loraRank: Whole = Whole("the rank of the LoRA adapters that are trained in place of the base model's weights; 0 trains all weights (>= 0)", 0)
    getLoraRank, setLoraRank = accessors(loraRank)
    maxTokens: Whole = Whole("the number of tokens at which a text, or a pair that is read together, is truncated; 0 uses the model's own limit (>= 0)", 0)
    getMaxTokens, setMaxTokens = accessors(maxTokens)
    textPairCol: Text = Text("a column with a second text; a classifier or regressor reads both texts together, and an embedder's fit learns to embed them close to each other", "")
    getTextPairCol, setTextPairCol = accessors(textPairCol)


@keywords
class NeuralNetMappingParams(NeuralNetParams):
    inputBlobs: Texts = Texts("the names of the net's inputs that `inputCols` feed; any other input reads `featuresCol` or the column of its own name", [])
    getInputBlobs, setInputBlobs = accessors(inputBlobs)
    inputCols: Texts = Texts("the column that feeds each of `inputBlobs`", [])
    getInputCols, setInputCols = accessors(inputCols)
    outputBlobs: Texts = Texts("the blobs that `transform` adds as columns; if empty, `NeuralNet` adds the net's outputs, and a classifier or regressor adds none", [])
    getOutputBlobs, setOutputBlobs = accessors(outputBlobs)
    outputCols: Texts = Texts("the Vector column for each of `outputBlobs`; if empty, each column has its blob's name", [])
    getOutputCols, setOutputCols = accessors(outputCols)


@keywords
class NeuralNetEmbedderParams(BaseModelParams):
    inputCol: Text = Text("the column of texts or images to embed", "text")
    getInputCol, setInputCol = accessors(inputCol)
    outputCol: Text = Text("the output column of embeddings, which are Vectors", "embedding")
    getOutputCol, setOutputCol = accessors(outputCol)


@keywords
class NeuralNetPredictorParams(shared.HasLabelCol, shared.HasFeaturesCol, shared.HasPredictionCol, NeuralNetMappingParams, BaseModelParams):
    categoricalCols: Texts = Texts("columns that the default net treats as categories, with a learned embedding for each value", [])
    getCategoricalCols, setCategoricalCols = accessors(categoricalCols)
    contribPredictionCol: Text = Text("an output column with each feature's contribution to the row's score, followed by the baseline; if empty, none is added", "")
    getContribPredictionCol, setContribPredictionCol = accessors(contribPredictionCol)
    featuresCol: Text = Text("features column name", "features")
    featuresCols: Texts = Texts("the raw columns to learn from, such as numbers, strings, dates and arrays; the default net reads them in place of `featuresCol`", [])
    getFeaturesCols, setFeaturesCols = accessors(featuresCols)
    freezeBase: Flag = Flag("whether the base model is frozen, so that only the head is trained", False)
    getFreezeBase, setFreezeBase = accessors(freezeBase)
    hiddenLayers: Wholes = Wholes("the widths of the hidden layers, which make the default net a plain ReLU perceptron; if not set, the net is chosen from the data")
    getHiddenLayers, setHiddenLayers = optional_accessors(hiddenLayers)
    labelCol: Text = Text("label column name", "label")
    outputBlob: Text = Text("the blob that becomes `rawPrediction`, or a regressor's `prediction`; if empty, it is found from the net's loss or last Softmax", "")
    getOutputBlob, setOutputBlob = accessors(outputBlob)
    predictionCol: Text = Text("prediction column name", "prediction")
    standardization: Flag = Flag("whether the default net centres and scales each feature, and each target of a regressor", True)
    getStandardization, setStandardization = accessors(standardization)


@keywords
class NeuralNetClassifierParams(shared.HasProbabilityCol, shared.HasThresholds, shared.HasRawPredictionCol, NeuralNetPredictorParams):
    classWeight: Text = Text("whether the row weights are scaled so that every class has the same total weight (one of `none`, `balanced`)", "none")
    getClassWeight, setClassWeight = accessors(classWeight)
    predictedLabelCol: Text = Text("the output column with the predicted label itself, if the labels are strings or booleans", "predictedLabel")
    getPredictedLabelCol, setPredictedLabelCol = accessors(predictedLabelCol)
    probabilityCol: Text = Text("Column name for predicted class conditional probabilities. Note: Not all models output well-calibrated probability estimates! These probabilities should be treated as confidences, not precise probabilities", "probability")
    rawPredictionCol: Text = Text("raw prediction (a.k.a. confidence) column name", "rawPrediction")
    thresholds: Reals = Reals("Thresholds in multi-class classification to adjust the probability of predicting each class. Array must have length equal to the number of classes, with values > 0 excepting that at most one value may be 0. The class with largest value p/t is predicted, where p is the original probability of that class and t is the class's threshold")


@keywords
class NeuralNetRegressorParams(NeuralNetPredictorParams):
    huberDelta: Real = Real("the error beyond which the Huber loss is linear; if the default net scales the target, it is in standard deviations (> 0)", 1.0)
    getHuberDelta, setHuberDelta = accessors(huberDelta)
    loss: Text = Text("the loss to use if the net has none of its own (one of `squaredError`, `huber`)", "squaredError")
    getLoss, setLoss = accessors(loss)
