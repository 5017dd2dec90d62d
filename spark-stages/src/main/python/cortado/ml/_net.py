from typing import Self

from cortado.ml._base import NetEstimator, NetModel
from cortado.ml._params import MappingParams
from cortado.ml._settings import keywords
from cortado.ml._stage import Stage


class Mapping(Stage):
    def setInput(self, blob: str, column: str) -> Self:
        """Feeds an input blob from a column. The pairs already set stay, except one for the same blob."""
        return self._change("setInput", blob, column)

    def setOutput(self, blob: str, column: str) -> Self:
        """Writes a blob to a column. The pairs already set stay, except one for the same blob."""
        return self._change("setOutput", blob, column)


class NeuralNetModel(NetModel, Mapping, MappingParams):
    """A net with its weights. `transform` adds a Vector column for each output blob."""

    _java_name = "cortado.ml.NeuralNetModel"


@keywords
class NeuralNet(NetEstimator[NeuralNetModel], Mapping, MappingParams):
    """Trains any net on its own losses. Columns feed its input blobs, and its model turns any blobs into columns."""

    _java_name = "cortado.ml.NeuralNet"
    _model = NeuralNetModel
