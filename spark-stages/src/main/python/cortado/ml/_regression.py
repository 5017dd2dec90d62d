from pyspark.ml.linalg import DenseVector, Vector
from pyspark.ml.regression import RegressionModel, Regressor

from cortado.ml._base import Mapping, NetEstimator, PredictorModel
from cortado.ml._params import NeuralNetRegressorParams
from cortado.ml._rows import Features
from cortado.ml._settings import keywords


class NeuralNetRegressionModel(PredictorModel, NeuralNetRegressorParams, RegressionModel[Vector]):
    """A trained regressor. `transform` adds `prediction`: a number, or a Vector if the label was one."""

    _java_name = "cortado.ml.NeuralNetRegressionModel"

    @property
    def numTargets(self) -> int:
        return int(self._ask("numTargets"))

    def predictTargets(self, value: Features) -> Vector:
        """Predicts all targets of one row, on the driver."""
        return DenseVector(self._score("predictTargets", value))


@keywords
class NeuralNetRegressor(
    NetEstimator[NeuralNetRegressionModel], Mapping, NeuralNetRegressorParams, Regressor[NeuralNetRegressionModel]
):
    """Trains a net to predict a number, or a Vector of them if the label is a Vector or an array.

    Without a net it builds a perceptron that scales both the features and the targets.
    """

    _java_name = "cortado.ml.NeuralNetRegressor"
    _model = NeuralNetRegressionModel
