"""Neural networks as Spark ML pipeline stages. The stages are in `cortado.ml`."""

import os
from pathlib import Path

__all__ = ["jar_path"]

# MLflow lists what a model imports in this process of its own. If that fails, it warns and lists its defaults.
if os.environ.get("MLFLOW_IN_CAPTURE_MODULE_PROCESS", "").lower() == "true":
    raise ImportError(
        "MLflow would infer the requirement `cortado`, which on PyPI is not this package;"
        " use cortado.mlflow.log_model, or give pip_requirements"
    )


def jar_path() -> str:
    """Returns the path of the jar in this package, for `spark.jars` or `--jars`."""
    return str(Path(__file__).resolve().with_name("cortado.jar"))
