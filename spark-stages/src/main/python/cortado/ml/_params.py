"""The Params of the estimators and their models. `explainParams()` gives their docs and defaults.

A Param without accessors here inherits PySpark's.
"""

from pyspark.ml.param import Params, TypeConverters
from pyspark.ml.param.shared import (
    HasFeaturesCol,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasThresholds,
    HasWeightCol,
)

from cortado.ml._builder import NetBuilder
from cortado.ml._settings import Flag, Location, Real, Reals, Setting, Text, Texts, Whole, Wholes, accessors, keywords


class Net(Setting[str, str | NetBuilder]):
    @staticmethod
    def convert(value: object) -> str:
        return value.toPrototxt() if isinstance(value, NetBuilder) else TypeConverters.toString(value)


@keywords
class SolverParams(Params):
    """The update rule."""

    solver: Text = Text()
    getSolver, setSolver = accessors(solver)
    learningRate: Real = Real()
    getLearningRate, setLearningRate = accessors(learningRate)
    lrPolicy: Text = Text()
    getLrPolicy, setLrPolicy = accessors(lrPolicy)
    lrGamma: Real = Real()
    getLrGamma, setLrGamma = accessors(lrGamma)
    lrPower: Real = Real()
    getLrPower, setLrPower = accessors(lrPower)
    lrStepSize: Whole = Whole()
    getLrStepSize, setLrStepSize = accessors(lrStepSize)
    lrStepValues: Wholes = Wholes()
    getLrStepValues, setLrStepValues = accessors(lrStepValues)
    warmupSteps: Whole = Whole()
    getWarmupSteps, setWarmupSteps = accessors(warmupSteps)
    momentum: Real = Real()
    getMomentum, setMomentum = accessors(momentum)
    momentum2: Real = Real()
    getMomentum2, setMomentum2 = accessors(momentum2)
    rmsDecay: Real = Real()
    getRmsDecay, setRmsDecay = accessors(rmsDecay)
    epsilon: Real = Real()
    getEpsilon, setEpsilon = accessors(epsilon)
    weightDecay: Real = Real()
    getWeightDecay, setWeightDecay = accessors(weightDecay)
    regularization: Text = Text()
    getRegularization, setRegularization = accessors(regularization)
    clipGradients: Real = Real()
    getClipGradients, setClipGradients = accessors(clipGradients)
    iterSize: Whole = Whole()
    getIterSize, setIterSize = accessors(iterSize)
    lazyEmbeddings: Flag = Flag()
    getLazyEmbeddings, setLazyEmbeddings = accessors(lazyEmbeddings)
    weightAveraging: Real = Real()
    getWeightAveraging, setWeightAveraging = accessors(weightAveraging)


@keywords
class ClusterParams(Params):
    """How workers share their work and survive faults."""

    aggregation: Text = Text()
    getAggregation, setAggregation = accessors(aggregation)
    localSteps: Whole = Whole()
    getLocalSteps, setLocalSteps = accessors(localSteps)
    gradientExchange: Text = Text()
    getGradientExchange, setGradientExchange = accessors(gradientExchange)
    gradientPrecision: Text = Text()
    getGradientPrecision, setGradientPrecision = accessors(gradientPrecision)
    checkpointDir: Location = Location()
    getCheckpointDir, setCheckpointDir = accessors(checkpointDir)
    snapshotSeconds: Whole = Whole()
    getSnapshotSeconds, setSnapshotSeconds = accessors(snapshotSeconds)
    maxRestarts: Whole = Whole()
    getMaxRestarts, setMaxRestarts = accessors(maxRestarts)
    workerTimeoutSeconds: Whole = Whole()
    getWorkerTimeoutSeconds, setWorkerTimeoutSeconds = accessors(workerTimeoutSeconds)


@keywords
class FitParams(HasWeightCol):
    """The weights, augmentation and validation of a fit's rows."""

    weightCol: Text = Text()
    getWeightCol, setWeightCol = accessors(weightCol)
    randomCrop: Whole = Whole()
    getRandomCrop, setRandomCrop = accessors(randomCrop)
    randomMirror: Flag = Flag()
    getRandomMirror, setRandomMirror = accessors(randomMirror)
    validationIndicatorCol: Text = Text()
    getValidationIndicatorCol, setValidationIndicatorCol = accessors(validationIndicatorCol)
    validationFraction: Real = Real()
    getValidationFraction, setValidationFraction = accessors(validationFraction)
    validationMetric: Text = Text()
    getValidationMetric, setValidationMetric = accessors(validationMetric)
    patience: Whole = Whole()
    getPatience, setPatience = accessors(patience)
    validationTol: Real = Real()
    getValidationTol, setValidationTol = accessors(validationTol)
    tensorBoardDir: Location = Location()
    getTensorBoardDir, setTensorBoardDir = accessors(tensorBoardDir)


@keywords
class InputParams(Params):
    """How invalid rows and images are read."""

    handleInvalid: Text = Text()
    getHandleInvalid, setHandleInvalid = accessors(handleInvalid)
    imageResize: Whole = Whole()
    getImageResize, setImageResize = accessors(imageResize)
    imageRounding: Flag = Flag()
    getImageRounding, setImageRounding = accessors(imageRounding)
    channelOrder: Text = Text()
    getChannelOrder, setChannelOrder = accessors(channelOrder)
    imageScale: Real = Real()
    getImageScale, setImageScale = accessors(imageScale)
    imageMean: Reals = Reals()
    getImageMean, setImageMean = accessors(imageMean)
    imageStd: Reals = Reals()
    getImageStd, setImageStd = accessors(imageStd)


@keywords
class NetParams(SolverParams, ClusterParams, FitParams, InputParams):
    """What every estimator and model has."""

    net: Net = Net()
    getNet, setNet = accessors(net)
    netFile: Location = Location()
    getNetFile, setNetFile = accessors(netFile)
    solverFile: Location = Location()
    getSolverFile, setSolverFile = accessors(solverFile)
    weightsFile: Location = Location()
    getWeightsFile, setWeightsFile = accessors(weightsFile)
    meanFile: Location = Location()
    getMeanFile, setMeanFile = accessors(meanFile)
    inputShapes: Texts = Texts()
    getInputShapes, setInputShapes = accessors(inputShapes)
    newHead: Flag = Flag()
    getNewHead, setNewHead = accessors(newHead)
    frozenLayers: Texts = Texts()
    getFrozenLayers, setFrozenLayers = accessors(frozenLayers)
    freezeUpTo: Text = Text()
    getFreezeUpTo, setFreezeUpTo = accessors(freezeUpTo)
    batchSize: Whole = Whole()
    getBatchSize, setBatchSize = accessors(batchSize)
    epochs: Whole = Whole()
    getEpochs, setEpochs = accessors(epochs)
    maxSteps: Whole = Whole()
    getMaxSteps, setMaxSteps = accessors(maxSteps)
    seed: Whole = Whole()
    getSeed, setSeed = accessors(seed)
    numWorkers: Whole = Whole()
    getNumWorkers, setNumWorkers = accessors(numWorkers)
    device: Text = Text()
    getDevice, setDevice = accessors(device)
    precision: Text = Text()
    getPrecision, setPrecision = accessors(precision)


@keywords
class MappingParams(NetParams):
    """Which columns feed which blobs, and which blobs become columns."""

    inputBlobs: Texts = Texts()
    getInputBlobs, setInputBlobs = accessors(inputBlobs)
    inputCols: Texts = Texts()
    getInputCols, setInputCols = accessors(inputCols)
    outputBlobs: Texts = Texts()
    getOutputBlobs, setOutputBlobs = accessors(outputBlobs)
    outputCols: Texts = Texts()
    getOutputCols, setOutputCols = accessors(outputCols)


@keywords
class BaseModelParams(NetParams):
    """Which Hugging Face model a stage starts from, and how that reads texts."""

    baseModel: Location = Location()
    getBaseModel, setBaseModel = accessors(baseModel)
    textPairCol: Text = Text()
    getTextPairCol, setTextPairCol = accessors(textPairCol)
    maxTokens: Whole = Whole()
    getMaxTokens, setMaxTokens = accessors(maxTokens)
    loraRank: Whole = Whole()
    getLoraRank, setLoraRank = accessors(loraRank)


@keywords
class EmbedderParams(BaseModelParams):
    """What the embedder adds."""

    inputCol: Text = Text()
    getInputCol, setInputCol = accessors(inputCol)
    outputCol: Text = Text()
    getOutputCol, setOutputCol = accessors(outputCol)


@keywords
class PredictorParams(MappingParams, BaseModelParams, HasLabelCol, HasFeaturesCol, HasPredictionCol):
    """What the classifier and the regressor share."""

    featuresCol: Text = Text()
    labelCol: Text = Text()
    predictionCol: Text = Text()
    outputBlob: Text = Text()
    getOutputBlob, setOutputBlob = accessors(outputBlob)
    hiddenLayers: Wholes = Wholes()
    getHiddenLayers, setHiddenLayers = accessors(hiddenLayers)
    featuresCols: Texts = Texts()
    getFeaturesCols, setFeaturesCols = accessors(featuresCols)
    categoricalCols: Texts = Texts()
    getCategoricalCols, setCategoricalCols = accessors(categoricalCols)
    standardization: Flag = Flag()
    getStandardization, setStandardization = accessors(standardization)
    freezeBase: Flag = Flag()
    getFreezeBase, setFreezeBase = accessors(freezeBase)
    contribPredictionCol: Text = Text()
    getContribPredictionCol, setContribPredictionCol = accessors(contribPredictionCol)


@keywords
class ClassifierParams(HasProbabilityCol, HasThresholds, HasRawPredictionCol, PredictorParams):
    """What the classifier adds."""

    rawPredictionCol: Text = Text()
    probabilityCol: Text = Text()
    thresholds: Reals = Reals()
    predictedLabelCol: Text = Text()
    getPredictedLabelCol, setPredictedLabelCol = accessors(predictedLabelCol)
    classWeight: Text = Text()
    getClassWeight, setClassWeight = accessors(classWeight)


@keywords
class RegressorParams(PredictorParams):
    """What the regressor adds."""

    loss: Text = Text()
    getLoss, setLoss = accessors(loss)
    huberDelta: Real = Real()
    getHuberDelta, setHuberDelta = accessors(huberDelta)
