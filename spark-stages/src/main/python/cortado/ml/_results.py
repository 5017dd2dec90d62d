"""What a fit and an evaluation report. As in PySpark, a Java method without arguments is a property."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast

from pyspark.ml.wrapper import JavaWrapper

from cortado.ml._jvm import plain, to_python

T = TypeVar("T")


class Figure(Generic[T]):
    """A property that calls the Java method of its own name."""

    def __init__(self, convert: Callable[[Any], T], doc: str) -> None:
        self.convert = convert
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, wrapper: JavaWrapper | None, owner: type) -> T:
        return self if wrapper is None else self.convert(wrapper._call_java(self.name))  # type: ignore[return-value]


class Evaluation(JavaWrapper):
    """How well a classifier or a regressor does on some rows. Every figure counts rows by their weights."""

    rows = Figure(int, "The rows that were measured. Invalid and ignored ones are not.")
    metrics = Figure(dict[str, float], "The metrics under MLlib's names, such as `accuracy`, `f1` or `rmse`.")
    labels = Figure(list[str], "Each class's name, or else its number.")
    rowsByLabel = Figure(list[float], "The rows of each class.")
    accuracyByLabel = Figure(list[float], "Each class's recall: the share of its rows that are predicted right.")
    precisionByLabel = Figure(list[float], "The share of each class's predictions that are right.")

    @property
    def confusionMatrix(self) -> list[list[float]]:
        """The rows of each actual class by predicted class. Beyond 256 classes it is empty."""
        assert self._java_obj is not None
        # PySpark cannot convert an array of arrays at once.
        return [cast(list[float], to_python(row)) for row in self._java_obj.confusionMatrix()]

    def metric(self, name: str) -> float:
        """Returns one of `metrics`."""
        return float(self._call_java("metric", name))

    def topKAccuracy(self, k: int) -> float:
        """Returns the share of rows whose class is among the k highest scores. A tie is a miss."""
        return float(self._call_java("topKAccuracy", plain(k)))

    def __repr__(self) -> str:
        return str(self._java_obj)


class TrainingSummary(JavaWrapper):
    """How a fit went. Each row is measured as it is trained on, before that step's update."""

    lossHistory = Figure(list[float], "Each epoch's mean loss, without weight decay.")
    accuracyHistory = Figure(list[float], "Each epoch's accuracy, or NaN if the net measures none.")
    rowsSeen = Figure(int, "The rows trained on, each counted once for every epoch.")
    skippedRows = Figure(int, "The rows that `handleInvalid` left out of training and validation.")
    steps = Figure(int, "The number of updates.")
    freshLayers = Figure(list[str], "The layers that started from their fillers and not from given weights.")
    hasValidation = Figure(bool, "Whether the fit had rows to validate on.")
    bestEpoch = Figure(int, "The epoch that the model is from, counted from 1.")
    validationMetrics = Figure(dict[str, float], "What was measured on the validation rows after `bestEpoch`.")
    evaluation = Figure(Evaluation, "A predictor on its validation rows, else its training rows. It runs a job once.")
    areaUnderROC = Figure(float, "A binary classifier's area under the ROC curve, from `evaluation`.")
    areaUnderPR = Figure(float, "A binary classifier's area under the precision-recall curve, from `evaluation`.")
    reportHtml = Figure(str, "One self-contained page with the curves, `evaluation`, importances, net and settings.")
    numWorkers = Figure(int, "How many workers trained.")
    workers = Figure(list[str], "Each worker's executor, threads and device.")
    aggregation = Figure(str, "How the workers' results were combined: `sync` or `rounds`.")
    gradientExchange = Figure(str, "Where gradients were last added: `driver`, `peers`, or `none` if none were sent.")
    notes = Figure(list[str], "What the fit decided or survived, such as each restart.")
    feedSeconds = Figure(float, "The mean worker's time fetching its shard and preparing its batches.")
    computeSeconds = Figure(float, "Its time planning, in both passes and updating.")
    exchangeSeconds = Figure(float, "Its time waiting for the other workers, the network and snapshots.")

    def validationHistory(self, metric: str) -> list[float]:
        """Returns one of `validationMetrics` after each epoch."""
        return list(self._call_java("validationHistory", metric))

    def saveReport(self, path: str | os.PathLike[str]) -> None:
        """Writes `reportHtml` to a new file on any Hadoop file system."""
        self._call_java("saveReport", os.fspath(path))


@dataclass(frozen=True)
class TrainingProgress:
    """Where a fit stands after a step.

    The epoch counts from 1, and the loss and accuracy are that epoch's so far. `validation` has metrics only if
    the step ends an epoch of a fit that validates.
    """

    epoch: int
    step: int
    totalSteps: int
    rowsSeen: int
    loss: float
    accuracy: float
    validation: dict[str, float]
