"""What a fit and an evaluation report. As in PySpark, a Java method without arguments is a property."""

import math
import operator
import os
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from pyspark.errors import IllegalArgumentException

from cortado.ml import _display
from cortado.ml._stage import Stage

T = TypeVar("T")

MOST_CONFUSED_CLASSES = 20


class Figures:
    """Values that came from the JVM in one answer."""

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __repr__(self) -> str:
        return str(self._values["text"])


class Figure(Generic[T]):
    """A property that gives a copy of the value of its own name."""

    def __init__(self, convert: Callable[[Any], T], doc: str) -> None:
        self.convert = convert
        self.__doc__ = doc

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, figures: Figures | None, owner: type) -> T:
        if figures is None:
            return self  # type: ignore[return-value]
        if self.name not in figures._values:
            raise RuntimeError(f"there is no {self.name}, since this model does not predict one class for each row")
        return self.convert(deepcopy(figures._values[self.name]))


class Evaluation(Figures):
    """How well a classifier or a regressor does on some rows. Every figure counts rows by their weights."""

    rows = Figure(int, "The rows that were measured. Invalid and ignored ones are not.")
    metrics = Figure(dict[str, float], "The metrics under MLlib's names, such as `accuracy`, `f1` or `rmse`.")
    labels = Figure(list[str], "Each class's name, or else its number.")
    rowsByLabel = Figure(list[float], "The rows of each class.")
    accuracyByLabel = Figure(list[float], "Each class's recall: the share of its rows that are predicted right.")
    precisionByLabel = Figure(list[float], "The share of each class's predictions that are right.")
    topKAccuracies = Figure(list[float], "`topKAccuracy` for each k from 1 to the number of classes.")
    confusionMatrix = Figure(list[list[float]], "The rows of each actual class by predicted class, up to 256 classes.")

    def metric(self, name: str) -> float:
        """Returns one of `metrics`."""
        if name not in self.metrics:
            raise IllegalArgumentException(f'this model has no metric "{name}"; expected one of {list(self.metrics)}')
        return self.metrics[name]

    def topKAccuracy(self, k: int) -> float:
        """Returns the share of rows whose class is among the k highest scores. A tie is a miss."""
        if operator.index(k) < 0:
            raise IllegalArgumentException(f"k is {k}; expected no negative number")
        return [0.0, *self.topKAccuracies[:k]][-1]

    def _repr_html_(self) -> str:
        parts = [_display.facts(self.metrics)]
        if labels := self.labels:
            classes = zip(labels, self.rowsByLabel, self.precisionByLabel, self.accuracyByLabel, strict=True)
            parts.append(_display.table("Classes", ["class", "rows", "precision", "recall"], list(classes)))
        if 0 < len(labels) <= MOST_CONFUSED_CLASSES:
            counts = [[label, *row] for label, row in zip(labels, self.confusionMatrix, strict=True)]
            parts.append(_display.table("Confusion matrix", ["actual \\ predicted", *labels], counts))
        return _display.card(f"Evaluation on {self.rows:,} rows", *parts)


class TrainingSummary(Figures):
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
    numWorkers = Figure(int, "How many workers trained.")
    workers = Figure(list[str], "Each worker's executor, threads and device.")
    aggregation = Figure(str, "How the workers' results were combined: `sync` or `rounds`.")
    gradientExchange = Figure(str, "Where gradients were last added: `driver`, `peers`, or `none` if none were sent.")
    notes = Figure(list[str], "What the fit decided or survived, such as each restart.")
    feedSeconds = Figure(float, "The mean worker's time fetching its shard and preparing its batches.")
    computeSeconds = Figure(float, "Its time planning, in both passes and updating.")
    exchangeSeconds = Figure(float, "Its time waiting for the other workers, the network and snapshots.")

    def __init__(self, values: dict[str, Any], model: Stage) -> None:
        super().__init__(values)
        self._model = model

    @cached_property
    def evaluation(self) -> Evaluation:
        """A predictor on its validation rows, else its training rows. It runs a job once."""
        if not hasattr(self._model, "evaluate"):
            raise RuntimeError("only the summary of a classifier or a regressor has an evaluation")
        return Evaluation(self._model._ask("evaluation"))

    @property
    def areaUnderROC(self) -> float:
        """A binary classifier's area under the ROC curve, from `evaluation`."""
        return self.evaluation.metric("areaUnderROC")

    @property
    def areaUnderPR(self) -> float:
        """A binary classifier's area under the precision-recall curve, from `evaluation`."""
        return self.evaluation.metric("areaUnderPR")

    @property
    def reportHtml(self) -> str:
        """One self-contained page with the curves, `evaluation`, importances, net and settings."""
        return _display.Page(self._model._ask("reportHtml"))

    def validationHistory(self, metric: str) -> list[float]:
        """Returns one of `validationMetrics` after each epoch."""
        histories = self._values["validationHistories"]
        if not histories:
            raise IllegalArgumentException("this fit had no validation rows")
        if metric not in histories:
            raise IllegalArgumentException(f'validation has no metric "{metric}"; expected one of {list(histories)}')
        return list(histories[metric])

    def saveReport(self, path: str | os.PathLike[str]) -> None:
        """Writes `reportHtml` to a new file on any Hadoop file system."""
        self._model._ask("saveReport", os.fspath(path))

    def _repr_html_(self) -> str:
        facts: dict[str, object] = {"epochs": len(self.lossHistory), "steps": self.steps, "workers": self.numWorkers}
        if self.skippedRows:
            facts["skipped rows"] = self.skippedRows
        histories = {"loss": self.lossHistory, "accuracy": self.accuracyHistory}
        if self.hasValidation:
            facts["best epoch"] = self.bestEpoch
            facts |= {f"validation {name}": value for name, value in self.validationMetrics.items()}
            histories |= {f"val {name}": self.validationHistory(name) for name in self.validationMetrics}
        measured = {name: values for name, values in histories.items() if not all(map(math.isnan, values))}
        epochs = [[epoch, *row] for epoch, row in enumerate(zip(*measured.values(), strict=True), 1)]
        return _display.card(
            "TrainingSummary",
            _display.facts(facts),
            _display.table("Epochs", ["epoch", *measured], epochs, bold=self.bestEpoch - 1),
            _display.lines("Notes", self.notes),
        )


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
