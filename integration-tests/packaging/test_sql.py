"""SQL functions from Python. The Java tests cover each place in a query."""

from pathlib import Path

import cortado.sql
import numpy as np
import pytest
import tiny_bert
from cortado.ml import NeuralNetClassifier, NeuralNetEmbedder, NeuralNetRegressor
from frames import column
from pyspark.errors import IllegalArgumentException
from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession, is_remote

pytestmark = pytest.mark.both


@pytest.fixture(scope="module")
def stored(spark: SparkSession, points: DataFrame, tmp_path_factory: pytest.TempPathFactory) -> DataFrame:
    path = f"{tmp_path_factory.mktemp('sql')}/rows"
    points.selectExpr("*", "if(id % 3 = 0, null, repeat('my card ', int(id % 4))) as text").write.parquet(path)
    spark.read.parquet(path).createOrReplaceTempView("stored")
    return spark.table("stored")


def batched(spark: SparkSession, query: str) -> DataFrame:
    assert spark.sql(f"EXPLAIN {query}").collect()[0][0].count("Score cortado_score") == 1
    return spark.sql(query)


def test_a_table_model_keeps_its_params_and_outlives_its_python_object(spark: SparkSession, stored: DataFrame) -> None:
    model = NeuralNetClassifier(featuresCols=["x", "y"], hiddenLayers=[4], epochs=1).fit(stored)
    expected = column(model.transform(stored), "probability")
    cortado.sql.register("odds", model.setProbabilityCol("p"), "p", "prediction")
    del model
    assert np.allclose(column(batched(spark, "SELECT id, odds(y => y, x => x).p AS p FROM stored"), "p"), expected)
    with pytest.raises(IllegalArgumentException, match=r'odds\(y, x\): got the column "y" in the place of "x"'):
        spark.sql("SELECT odds(y, x) FROM stored").collect()


def test_texts_are_embedded_and_nulls_stay_null(spark: SparkSession, stored: DataFrame, tmp_path: Path) -> None:
    model = NeuralNetEmbedder(baseModel=tiny_bert.write(tmp_path / "base")).pretrained()
    cortado.sql.register("embed", model, spark=spark)
    embedded = batched(spark, "SELECT id, embed(text) FROM stored")
    assert embedded.dtypes[1] == ("embed(text)", "array<float>")
    expected = column(model.transform(stored.dropna()), "embedding")
    assert np.allclose(column(embedded.dropna(), "embed(text)"), expected, atol=1e-6)


def test_a_pipeline_is_registered_or_refused_by_name(spark: SparkSession, stored: DataFrame) -> None:
    regressor = NeuralNetRegressor(labelCol="target", hiddenLayers=[4], epochs=1)
    pipeline = Pipeline(stages=[VectorAssembler(inputCols=["x", "y"], outputCol="features"), regressor]).fit(stored)
    if is_remote():
        with pytest.raises(RuntimeError, match="Spark Connect cannot register a PipelineModel"):
            cortado.sql.register("estimate", pipeline)
    else:
        cortado.sql.register("estimate", pipeline)
        found = column(batched(spark, "SELECT id, estimate(x, y) AS e FROM stored"), "e")
        assert np.allclose(found, column(pipeline.transform(stored), "prediction"), atol=1e-6)
    with pytest.raises(TypeError, match="got a NeuralNetRegressor; expected one of Cortado's models"):
        cortado.sql.register("estimate", regressor)
