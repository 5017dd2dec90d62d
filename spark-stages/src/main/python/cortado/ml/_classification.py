from pyspark.ml.classification import ProbabilisticClassificationModel, ProbabilisticClassifier
from pyspark.ml.linalg import DenseVector, Vector

from cortado.ml._base import Mapping, NetEstimator, PredictorModel
from cortado.ml._params import NeuralNetClassifierParams
from cortado.ml._rows import Features
from cortado.ml._settings import keywords


class ClassifierParams(NeuralNetClassifierParams):
    def getThresholds(self) -> list[float] | None:  # type: ignore[override]
        """Returns the thresholds, or None if they are not set."""
        return self.getOrDefault("thresholds") if self.isDefined("thresholds") else None


class NeuralNetClassificationModel(PredictorModel, ClassifierParams, ProbabilisticClassificationModel):
    """A trained classifier. `transform` adds `rawPrediction`, `probability` and `prediction`."""

    _java_name = "cortado.ml.NeuralNetClassificationModel"

    @property
    def numClasses(self) -> int:
        return int(self._ask("numClasses"))

    def predictRaw(self, value: Features) -> Vector:
        """Scores one row, on the driver."""
        return DenseVector(self._score("predictRaw", value))

    def predictProbability(self, value: Features) -> Vector:
        """Gives one row's probabilities, on the driver."""
        return DenseVector(self._score("predictProbability", value))


@keywords
class NeuralNetClassifier(
    NetEstimator[NeuralNetClassificationModel], Mapping, ClassifierParams, ProbabilisticClassifier
):
    """Trains a net to predict a class. Without a net it builds a perceptron that suits the data.

    The features are an image, a Vector or an array of numbers, or `featuresCols` names raw columns. Labels are
    text, booleans or whole numbers from 0; a Vector or an array of 0 and 1 gives a row any number of labels.
    With `baseModel`, it fine-tunes a Hugging Face model on the texts or images in `featuresCol`.
    """

    _java_name = "cortado.ml.NeuralNetClassifier"
    _model = NeuralNetClassificationModel
