"""Writes a model in MLflow's format, with the flavors `spark` and `python_function`."""

import os
import re
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
import mlflow.spark
import pandas as pd
import pyspark
from mlflow.models import Model, ModelSignature
from mlflow.models.model import MLMODEL_FILE_NAME, ModelInfo
from pyspark.ml import PipelineModel, Transformer
from pyspark.sql import DataFrame, SparkSession, is_remote
from pyspark.sql.types import StructType

import cortado
from cortado.mlflow import _pyfunc
from cortado.mlflow._frames import SparkTypes, mlflow_schema, without_vectors
from cortado.mlflow._jar import WithJar

_EXAMPLE_ROWS = 5
_LIBRARIES = ["numpy", "pandas", "pyarrow", "tqdm"]
_BY_NAME_ALONE = re.compile(r"\s*cortado\s*(\[.*\])?\s*([(<>=!~;#].*)?", re.IGNORECASE)


def log_model(model: Transformer, name: str = "model", **options: Any) -> ModelInfo:  # noqa: ANN401
    """Logs a model or a fitted pipeline to the active run.

    It takes the options of `save_model`, and those of MLflow's `Model.log`, such as `registered_model_name`.
    """
    _require_loggable(model)
    return Model.log(artifact_path=None, name=name, flavor=sys.modules[__name__], model=model, **options)


def save_model(
    model: Transformer,
    path: str | os.PathLike[str],
    *,
    input_example: DataFrame | pd.DataFrame | None = None,
    output_cols: Sequence[str] = (),
    signature: ModelSignature | None = None,
    extra_pip_requirements: Sequence[str] = (),
    code_paths: Sequence[str] = (),
    dfs_tmpdir: str | None = None,
    mlflow_model: Model | None = None,
) -> None:
    """Writes a model or a fitted pipeline to a new local folder, with this package and its jar.

    `input_example` has just the columns that the model reads. Their types give the signature, and its first five rows
    are stored. The pyfunc returns `output_cols`, or else the columns that the last stage adds.
    """
    _require_loggable(model)
    folder = Path(path)
    if folder.exists() and any(folder.iterdir()):
        raise FileExistsError(f"{folder} is not empty; expected a new folder for the model")
    outputs = _names("output_cols", output_cols)
    requirements = _requirements(_names("extra_pip_requirements", extra_pip_requirements))
    pipeline = model if isinstance(model, PipelineModel) else PipelineModel([model])
    spark = SparkSession.active()
    types = SparkTypes(StructType(), str(spark.conf.get("spark.sql.session.timeZone")))

    example = None
    if input_example is not None:
        rows = input_example if isinstance(input_example, DataFrame) else types.to_spark(spark, input_example)
        types = SparkTypes(rows.schema, types.time_zone)
        scored = _pyfunc.PipelineFunction(spark, pipeline, types, outputs).transform(rows)
        signature = signature or ModelSignature(mlflow_schema(rows), mlflow_schema(scored))
        example = without_vectors(rows.limit(_EXAMPLE_ROWS)).toPandas()

    description = mlflow_model or Model()
    mlflow.spark.save_model(
        PipelineModel([WithJar(pipeline.stages[0]), *pipeline.stages[1:]]),
        str(folder),
        mlflow_model=description,
        code_paths=[str(Path(cortado.__file__).parent), *_names("code_paths", code_paths)],
        dfs_tmpdir=dfs_tmpdir,
        signature=signature,
        input_example=example,
        pip_requirements=requirements,
    )
    # MLflow's own pyfunc gives only `prediction`, and guesses the types from each request.
    description.flavors[mlflow.pyfunc.FLAVOR_NAME]["loader_module"] = _pyfunc.__name__
    description.add_flavor(
        _pyfunc.FLAVOR, input_types=types.schema.json(), time_zone=types.time_zone, output_cols=outputs
    )
    description.save(str(folder / MLMODEL_FILE_NAME))


def _require_loggable(model: object) -> None:
    if is_remote():
        raise RuntimeError(
            "Spark Connect cannot log a model to MLflow, since the model's files stay on the server;"
            " save the model, and load and log it in a classic session"
        )
    if not isinstance(model, Transformer):
        raise TypeError(f"got a {type(model).__name__}; expected a fitted model or a PipelineModel")
    if isinstance(model, PipelineModel) and not model.stages:
        raise ValueError("the pipeline has no stages; expected at least one")


def _names(option: str, values: Sequence[str]) -> list[str]:
    if isinstance(values, str):
        raise TypeError(f"{option} is a str; expected a list")
    return list(values)


def _requirements(extra: list[str]) -> list[str]:
    """MLflow would infer this package too, and pip would fetch whatever PyPI has under its name."""
    for requirement in extra:
        if _BY_NAME_ALONE.fullmatch(requirement):
            raise ValueError(
                f'the requirement "{requirement}" would install a stranger\'s package, since Cortado is not on PyPI;'
                " leave it out, as the model carries its own copy"
            )
    return [f"pyspark=={pyspark.__version__}", *[f"{name}=={version(name)}" for name in _LIBRARIES], *extra]
