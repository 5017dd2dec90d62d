from cortado.ml._base import NetEstimator, NetModel
from cortado.ml._params import NeuralNetEmbedderParams
from cortado.ml._settings import keywords


class NeuralNetEmbeddingModel(NetModel, NeuralNetEmbedderParams):
    """A model that embeds. `transform` adds a Vector in `outputCol` for each text or image of `inputCol`."""

    _java_name = "cortado.ml.NeuralNetEmbeddingModel"

    @property
    def embeddingSize(self) -> int:
        """The number of values in an embedding."""
        return int(self._ask("embeddingSize"))


@keywords
class NeuralNetEmbedder(NetEstimator[NeuralNetEmbeddingModel], NeuralNetEmbedderParams):
    """Embeds texts or images with a Hugging Face model.

    `pretrained()` gives the model as its authors published it. `fit` first tunes it, so that each text of `inputCol`
    lies nearer to its own text of `textPairCol` than to the others in its batch.
    """

    _java_name = "cortado.ml.NeuralNetEmbedder"
    _model = NeuralNetEmbeddingModel
