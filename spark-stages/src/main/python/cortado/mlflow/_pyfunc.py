"""A logged pipeline as MLflow's pyfunc, which takes and gives pandas frames."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow.spark
import pandas as pd
from mlflow.models import Model
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession, is_remote
from pyspark.sql.types import StructType

from cortado.mlflow._frames import SparkTypes, column_named, without_vectors

FLAVOR = "cortado"

_ROW = "cortado_row"
_LOCAL_SPARK = {
    "spark.master": "local[*]",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # `mlflow.pyfunc.spark_udf` loads the model in a task.
    "spark.executor.allowSparkContext": "true",
}


@dataclass(frozen=True)
class PipelineFunction:
    spark: SparkSession
    pipeline: PipelineModel
    types: SparkTypes
    output_cols: Sequence[str]

    def get_raw_model(self) -> PipelineModel:
        return self.pipeline

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:  # noqa: ANN401
        """Returns one row for each of the data's, with its index. A row that a stage skips has missing values."""
        rows = pd.DataFrame(data)
        places = pd.RangeIndex(len(rows))
        numbered = self.types.to_spark(self.spark, rows.assign(**{_ROW: places}))
        scored = without_vectors(self.transform(numbered, _ROW)).toArrow().to_pandas()
        return scored.set_index(_ROW).reindex(places).set_axis(rows.index)

    def transform(self, rows: DataFrame, *kept: str) -> DataFrame:
        """Returns `output_cols`, or else the columns that the last stage adds."""
        before = PipelineModel(self.pipeline.stages[:-1]).transform(rows)
        after = self.pipeline.stages[-1].transform(before)
        outputs = self.output_cols or [name for name in after.columns if name not in before.columns]
        return after.select([column_named(name) for name in [*kept, *outputs]])


def _load_pyfunc(path: str) -> PipelineFunction:
    if is_remote():
        raise RuntimeError("Spark Connect cannot load a model from MLflow, whose files are the client's")
    folder = Path(path).parent
    saved = Model.load(str(folder)).flavors[FLAVOR]
    # The session may be another thread's, whose settings have to stay.
    spark = SparkSession._instantiatedSession or SparkSession.builder.config(map=dict(_LOCAL_SPARK)).getOrCreate()
    types = SparkTypes(StructType.fromJson(json.loads(saved["input_types"])), saved["time_zone"])
    return PipelineFunction(spark, mlflow.spark.load_model(str(folder)), types, saved["output_cols"])
