"""What all estimators offer, and what all models do."""

import os
from base64 import b64decode
from collections import abc
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pyspark.errors import IllegalArgumentException
from pyspark.ml import Model
from pyspark.ml.linalg import Vector
from pyspark.ml.wrapper import JavaEstimator
from pyspark.sql import DataFrame, Row

from cortado.ml import _display
from cortado.ml._backend import Handle
from cortado.ml._fit import Listener, run_fit
from cortado.ml._progress import progress_bar
from cortado.ml._results import Evaluation, TrainingProgress, TrainingSummary
from cortado.ml._rows import Features, encode_cell, encode_row
from cortado.ml._stage import Stage, TransformerStage, frame


class Mapping(Stage):
    def setInput(self, blob: str, column: str) -> Self:
        """Feeds an input blob from a column. The pairs already set stay, except one for the same blob."""
        return self._pair("inputBlobs", "inputCols", blob, column)

    def setOutput(self, blob: str, column: str) -> Self:
        """Writes a blob to a column. The pairs already set stay, except one for the same blob."""
        return self._pair("outputBlobs", "outputCols", blob, column)

    def _pair(self, blobs_param: str, columns_param: str, blob: str, column: str) -> Self:
        blobs = self.getOrDefault(blobs_param)
        columns = self.getOrDefault(columns_param) or blobs
        if not len(set(blobs)) == len(blobs) == len(columns):
            raise IllegalArgumentException(
                f"{columns_param} is {columns}; expected one column for each of the blobs {blobs}, and each blob once"
            )
        pairs = dict(zip(blobs, columns, strict=True)) | {blob: column}
        return self._set(**{blobs_param: list(pairs), columns_param: list(pairs.values())})


class NetModel(TransformerStage, Model):
    def __init__(self) -> None:
        """For `fit`, `pretrained` and `load` only, which then supply the net."""
        super().__init__()

    def __repr__(self) -> str:
        try:
            return str(self._ask("toString"))
        except Exception:
            # A debugger or a log prints a model also after its session has stopped.
            return f"{type(self).__name__}: uid={self.uid}"

    def _repr_html_(self) -> str | None:
        try:
            facts, settings = self.description, self._settings(are_set=True)
        except Exception:
            return None
        params = _display.folded("Params that are set", _display.facts(settings)) if settings else ""
        return _display.card(type(self).__name__, _display.facts(facts), params)

    def _settings(self, are_set: bool) -> dict[str, str]:
        """The Params that are set, or else the defaults, as the report writes them: short, and without secrets."""
        return {pair["name"]: pair["value"] for pair in self._ask("settings", are_set)}

    @property
    def description(self) -> dict[str, str]:
        """What printing the model shows: its input columns, any classes, and its sizes."""
        return dict(self._ask("description"))

    def getNet(self) -> str | None:
        """Returns the prototxt of the model's net, or None for an ONNX or a Hugging Face model."""
        net: str | None = self._ask("net")
        return net

    @property
    def hasSummary(self) -> bool:
        """Whether `summary` is there. A loaded or pretrained model has none."""
        return bool(self._ask("hasSummary"))

    @property
    def summary(self) -> TrainingSummary:
        values = self._ask("summary")
        if values is None:
            raise RuntimeError("a loaded or pretrained model has no training summary")
        return TrainingSummary(values, self.copy())

    @property
    def invalidRows(self) -> int:
        """How many rows `handleInvalid` has skipped or given null in the transforms of this model and its copies."""
        return int(self._ask("invalidRows"))

    @property
    def truncatedTexts(self) -> int:
        """How many rows had a text cut at `maxTokens` in those transforms."""
        return int(self._ask("truncatedTexts"))

    @property
    def baseModelOrigin(self) -> str:
        """Where the base model came from: a folder, or a hub name with its commit. It is empty for any other net."""
        return str(self._ask("baseModelOrigin"))

    def unseenCategories(self) -> dict[str, int]:
        """For each categorical column, how many values in those transforms were null or had no embedding."""
        return dict(self._ask("unseenCategories"))

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """Returns a flat copy of each parameter's values, in Caffe's order, under `<layer>/<index>`."""
        counts = self._ask("weightCounts")
        values = np.empty(sum(counts.values()), np.float32)
        fetched = 0
        while fetched < len(values):
            part = np.frombuffer(b64decode(self._ask("weights", fetched)), "<f4")
            values[fetched : fetched + len(part)] = part
            fetched += len(part)
        return dict(zip(counts, np.split(values, np.cumsum(list(counts.values()), dtype=int)), strict=False))

    def saveCaffe(self, prototxt: str | os.PathLike[str]) -> None:
        """Writes `X.prototxt`, with `X.caffemodel` and any mean image beside it. None may exist yet."""
        self._ask("saveCaffe", os.fspath(prototxt))

    def saveOnnx(self, path: str | os.PathLike[str]) -> None:
        """Writes the net that scores, as a new ONNX file."""
        self._ask("saveOnnx", os.fspath(path))

    def saveHuggingFace(self, folder: str | os.PathLike[str]) -> None:
        """Writes a model that has a base model as a new folder that `transformers` and `sentence-transformers` load."""
        self._ask("saveHuggingFace", os.fspath(folder))


class PredictorModel(NetModel, Mapping):
    @property
    def numFeatures(self) -> int:
        return int(self._ask("numFeatures"))

    def predict(self, value: Features) -> float:
        """Predicts one row's class or only target, on the driver.

        With `featuresCols`, it takes a Row or a dict. With a base model, it takes a text or an image file's bytes.
        """
        return float(self._score("predict", value))

    def _score(self, method: str, value: Features) -> Any:  # noqa: ANN401
        if isinstance(value, Row | abc.Mapping):
            return self._ask(method, encode_row(value, self.getOrDefault("featuresCols")))
        if not isinstance(value, Vector | str | bytes | bytearray):
            raise TypeError(
                f"{method} got {type(value).__name__}; expected a Vector, Row, dict, text or image file's bytes"
            )
        return self._ask(method, encode_cell(value))

    def evaluate(self, data: DataFrame) -> Evaluation:
        """Measures the model on labelled rows, in one pass."""
        return Evaluation(self._ask("evaluate", data=frame(data)))

    def featureImportances(self, data: DataFrame, metric: str = "") -> dict[str, float]:
        """How much worse a metric gets on labelled rows when each column is shuffled, the most important first.

        The default metric is `validationMetric`, with `logLoss` or `rmse` in place of the net's loss.
        """
        return dict(self._ask("featureImportances", metric, data=frame(data)))


M = TypeVar("M", bound=NetModel)


class NetEstimator(Stage, JavaEstimator[M]):
    _model: type[M]
    _listener: Listener | None = None

    def pretrained(self) -> M:
        """Returns, without a fit, the model that the net and `weightsFile` make as they are, or `baseModel` is."""
        return self._create_model(self._make("pretrained"))

    def setInitialModel(self, value: M) -> Self:
        """Goes on from a model's net, weights, scaling and categories. Copies keep it, and it is saved."""
        if not isinstance(value, self._model):
            raise TypeError(
                f"the initial model is a {type(value).__name__}; expected a {self._model.__name__}"
                f" for a {type(self).__name__}"
            )
        self._java_obj = self._make("setInitialModel", value._request("stage"), initial=value._java_obj)
        self._transfer_params_from_java()
        return self

    def setProgressListener(self, value: Callable[[TrainingProgress], object] | None) -> Self:
        """Calls a function after every step, on the thread that called `fit`. Copies keep it, but it is not saved.

        The workers do not wait for it. If it falls behind, it skips steps, but never an epoch's end or the last step.
        """
        if value is not None and not callable(value):
            raise TypeError(f"the listener is a {type(value).__name__}; expected a function of a TrainingProgress")
        self._listener = value
        return self

    def _fit(self, dataset: DataFrame) -> M:
        with progress_bar() as bar:
            model = self._create_model(run_fit(self, frame(dataset), self._listener, bar))
            if bar is not None:
                bar.show_result(model.summary)
            return model

    def _create_model(self, java_model: Handle) -> M:
        return self._model._from_java(java_model)
