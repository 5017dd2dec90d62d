"""Logs models and fits to MLflow 3. A logged model carries this package and its jar."""

import os

# MLflow would report each of these calls to its makers. It reads the setting when it is imported, and at each call.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")

from cortado.mlflow._models import log_model, save_model
from cortado.mlflow._tracking import EpochLogger, log_summary

__all__ = ["EpochLogger", "log_model", "log_summary", "save_model"]
