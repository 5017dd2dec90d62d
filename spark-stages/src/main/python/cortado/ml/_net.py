from cortado.ml._base import Mapping, NetEstimator, NetModel
from cortado.ml._params import NeuralNetMappingParams
from cortado.ml._settings import keywords


class NeuralNetModel(NetModel, Mapping, NeuralNetMappingParams):
    """A net with its weights. `transform` adds a Vector column for each output blob."""

    _java_name = "cortado.ml.NeuralNetModel"


@keywords
class NeuralNet(NetEstimator[NeuralNetModel], Mapping, NeuralNetMappingParams):
    """Trains any net on its own losses. Columns feed its input blobs, and its model turns any blobs into columns."""

    _java_name = "cortado.ml.NeuralNet"
    _model = NeuralNetModel
