"""What all estimators offer, and what all models do."""

import json
import os
from collections import abc
from collections.abc import Callable
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from py4j.java_gateway import JavaObject
from pyspark.java_gateway import ensure_callback_server_started
from pyspark.ml import Model
from pyspark.ml.linalg import Vector
from pyspark.ml.wrapper import JavaEstimator, JavaTransformer
from pyspark.sql import DataFrame, Row

from cortado.ml._jvm import floats, gateway, java_class, to_python
from cortado.ml._results import Evaluation, TrainingProgress, TrainingSummary
from cortado.ml._rows import Features, java_row
from cortado.ml._stage import Stage


class Mapping(Stage):
    def setInput(self, blob: str, column: str) -> Self:
        """Feeds an input blob from a column. The pairs already set stay, except one for the same blob."""
        return self._change("setInput", blob, column)

    def setOutput(self, blob: str, column: str) -> Self:
        """Writes a blob to a column. The pairs already set stay, except one for the same blob."""
        return self._change("setOutput", blob, column)


class NetModel(Stage, JavaTransformer, Model):
    def __init__(self) -> None:
        """For `fit`, `pretrained` and `load` only, which then supply the Java model."""
        super(Stage, self).__init__()

    @property
    def hasSummary(self) -> bool:
        """Whether `summary` is there. A loaded or pretrained model has none."""
        return bool(self._call_java("hasSummary"))

    @property
    def summary(self) -> TrainingSummary:
        return TrainingSummary(self._call_java("summary"))

    @property
    def invalidRows(self) -> int:
        """How many rows `handleInvalid` has skipped or given null in the transforms of this model and its copies."""
        return int(self._call_java("invalidRows"))

    @property
    def truncatedTexts(self) -> int:
        """How many rows had a text cut at `maxTokens` in those transforms."""
        return int(self._call_java("truncatedTexts"))

    @property
    def baseModelOrigin(self) -> str:
        """Where the base model came from: a folder, or a hub name with its commit. It is empty for any other net."""
        return str(self._call_java("baseModelOrigin"))

    def unseenCategories(self) -> dict[str, int]:
        """For each categorical column, how many values in those transforms were null or had no embedding."""
        return {column: int(count) for column, count in self._call_java("unseenCategories").items()}

    def weights(self) -> dict[str, NDArray[np.float32]]:
        """Returns a flat copy of each parameter's values, in Caffe's order, under `<layer>/<index>`."""
        return {name: floats(values) for name, values in self._call_java("weights").items()}

    def saveCaffe(self, prototxt: str | os.PathLike[str]) -> None:
        """Writes `X.prototxt`, with `X.caffemodel` and any mean image beside it. None may exist yet."""
        self._call("saveCaffe", os.fspath(prototxt))

    def saveOnnx(self, path: str | os.PathLike[str]) -> None:
        """Writes the net that scores, as a new ONNX file."""
        self._call("saveOnnx", os.fspath(path))

    def saveHuggingFace(self, folder: str | os.PathLike[str]) -> None:
        """Writes a model that has a base model as a new folder that `transformers` and `sentence-transformers` load."""
        self._call("saveHuggingFace", os.fspath(folder))


class PredictorModel(NetModel, Mapping):
    @property
    def numFeatures(self) -> int:
        return int(self._call("numFeatures"))

    def predict(self, value: Features) -> float:
        """Predicts one row's class or only target, on the driver.

        With `featuresCols`, it takes a Row or a dict. With a base model, it takes a text or an image file's bytes.
        """
        return float(self._score("predict", value))

    def _score(self, method: str, value: Features) -> JavaObject:
        if isinstance(value, Vector):
            return self._call(method, value)
        self._transfer_params_to_java()
        call = getattr(java_class("cortado.ml.internal.python.RowPredictions"), method)
        if isinstance(value, str | bytes | bytearray):
            return to_python(call(self._java_obj, value))
        if not isinstance(value, Row | abc.Mapping):
            raise TypeError(
                f"{method} got {type(value).__name__}; expected a Vector, Row, dict, text or image file's bytes"
            )
        return to_python(call(self._java_obj, java_row(value, self.getOrDefault("featuresCols"))))

    def evaluate(self, data: DataFrame) -> Evaluation:
        """Measures the model on labelled rows, in one pass."""
        return Evaluation(self._call("evaluate", data))

    def featureImportances(self, data: DataFrame, metric: str = "") -> dict[str, float]:
        """How much worse a metric gets on labelled rows when each column is shuffled, the most important first.

        The default metric is `validationMetric`, with `logLoss` or `rmse` in place of the net's loss.
        """
        worse = self._call("featureImportances", data, metric)
        return {column: float(worse[column]) for column in sorted(worse, key=lambda column: -worse[column])}


M = TypeVar("M", bound=NetModel)


class NetEstimator(Stage, JavaEstimator[M]):
    _model: type[M]

    def pretrained(self) -> M:
        """Returns, without a fit, the model that the net and `weightsFile` make as they are, or `baseModel` is."""
        return self._create_model(self._call("pretrained"))

    def setInitialModel(self, value: M) -> Self:
        """Goes on from a model's net, weights, scaling and categories. Copies keep it, and it is saved."""
        return self._change("setInitialModel", value._to_java())

    def setProgressListener(self, value: Callable[[TrainingProgress], object]) -> Self:
        """Calls a function after every step. Copies keep it, but it is not saved.

        The workers do not wait for it. If it falls behind, it skips steps, but never an epoch's end or the last step.
        """
        ensure_callback_server_started(gateway())  # type: ignore[no-untyped-call]
        assert self._java_obj is not None
        self._java_obj.setProgressListener(java_class("cortado.ml.internal.python.ProgressAsJson")(Listener(value)))
        return self

    def _fit(self, dataset: DataFrame) -> M:
        """PySpark's would copy the estimator's defaults over those that the fit has chosen."""
        return self._create_model(self._fit_java(dataset))

    def _fit_java(self, dataset: DataFrame) -> JavaObject:
        """PySpark's would leave the JVM training after Ctrl-C."""
        self._transfer_params_to_java()
        call = java_class("cortado.ml.internal.python.CancellableFit")()
        try:
            return call.fit(self._java_obj, dataset._jdf)
        except BaseException:
            call.cancel()
            raise

    def _create_model(self, java_model: JavaObject) -> M:
        return self._model._from_java(java_model)


class Listener:
    """A Python function as Java's `Consumer<String>`, for what `ProgressAsJson` writes."""

    def __init__(self, function: Callable[[TrainingProgress], object]) -> None:
        self.function = function

    def accept(self, progress: str) -> None:
        self.function(TrainingProgress(*json.loads(progress)))

    class Java:
        implements = ("java.util.function.Consumer",)
