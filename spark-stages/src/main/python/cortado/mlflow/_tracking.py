"""Gives a run each epoch's metrics, the settings and the report."""

import math
import time
from collections.abc import Iterator

import mlflow
from mlflow.entities import Metric
from pyspark.ml import PipelineModel, Transformer

from cortado.ml import TrainingProgress
from cortado.ml._base import NetModel


class EpochLogger:
    """A progress listener that logs each epoch to the active run as it ends."""

    def __init__(self) -> None:
        self._unlogged: TrainingProgress | None = None

    def __call__(self, progress: TrainingProgress) -> None:
        run = _active_run()
        last, self._unlogged = self._unlogged, progress
        # Without validation, only the next step tells that an epoch has ended.
        if last is not None and last.epoch < progress.epoch:
            _log(run, _epoch(last.epoch, last.loss, last.accuracy, last.validation))
        if progress.validation or progress.step == progress.totalSteps:
            self._unlogged = None
            _log(run, _epoch(progress.epoch, progress.loss, progress.accuracy, progress.validation))


def log_summary(model: Transformer, *, report: bool = True) -> None:
    """Logs a fit's Params, the epochs that the active run lacks, and `report.html`, which runs Spark jobs.

    The model is one that `fit` has returned, or a pipeline with one such stage.
    """
    run = _active_run()
    fitted = list(_fitted(model))
    if len(fitted) != 1:
        raise ValueError(
            f"{len(fitted)} stages have a training summary; expected one. A loaded or pretrained model has none"
        )
    # A run's Params cannot change, so another fit's are refused before its metrics mix in.
    settings = fitted[0]._settings(are_set=False) | fitted[0]._settings(are_set=True)
    mlflow.log_params({f"cortado.{name}": value for name, value in settings.items()})

    summary = fitted[0].summary
    logged = {metric.step for metric in mlflow.MlflowClient().get_metric_history(run, "loss")}
    histories = {name: summary.validationHistory(name) for name in summary.validationMetrics}
    best = {f"best_val_{name}": value for name, value in summary.validationMetrics.items()}
    metrics = _metrics(summary.bestEpoch, best | {"best_epoch": summary.bestEpoch})
    for index, (loss, accuracy) in enumerate(zip(summary.lossHistory, summary.accuracyHistory, strict=True)):
        if index + 1 not in logged:
            metrics += _epoch(index + 1, loss, accuracy, {name: values[index] for name, values in histories.items()})
    _log(run, metrics)
    if report:
        mlflow.log_text(summary.reportHtml, "report.html")


def _fitted(model: Transformer) -> Iterator[NetModel]:
    if isinstance(model, PipelineModel):
        for stage in model.stages:
            yield from _fitted(stage)
    elif isinstance(model, NetModel) and model.hasSummary:
        yield model


def _active_run() -> str:
    run = mlflow.active_run()
    if run is None:
        raise RuntimeError("this thread has no active MLflow run; expected the call inside `with mlflow.start_run():`")
    return str(run.info.run_id)


def _epoch(epoch: int, loss: float, accuracy: float, validation: dict[str, float]) -> list[Metric]:
    return _metrics(epoch, {"loss": loss, "accuracy": accuracy} | {f"val_{k}": v for k, v in validation.items()})


def _metrics(step: int, values: dict[str, float]) -> list[Metric]:
    now = int(1000 * time.time())
    return [Metric(name, value, now, step) for name, value in values.items() if not math.isnan(value)]


def _log(run: str, metrics: list[Metric]) -> None:
    mlflow.MlflowClient().log_batch(run, metrics=metrics)
