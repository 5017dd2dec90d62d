"""Spark Connect, served by the JVM of the classic tests. test_wide.py has servers of their own."""

from pathlib import Path

import clients
import numpy as np
import pytest
from cortado.ml import NeuralNetClassifier
from frames import column
from programs import free_port
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession


@pytest.mark.timeout(1200)
def test_a_client_passes_its_tests_and_models_cross_both_ways(
    spark: SparkSession, points: DataFrame, tmp_path: Path
) -> None:
    stages = [VectorAssembler(inputCols=["x", "y"], outputCol="features"), NeuralNetClassifier(hiddenLayers=[8])]
    ours = Pipeline(stages=stages).fit(points)
    ours.save(f"{tmp_path}/classic")
    np.save(tmp_path / "classic.npy", column(ours.transform(points), "probability"))

    port = free_port()
    spark._jsc.sc().env().conf().set("spark.connect.grpc.binding.port", str(port))
    service = spark._jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(spark._jsc.sc())
    try:
        clients.run_tests(port, tmp_path)
    finally:
        service.stop(spark._jvm.scala.Option.empty(), spark._jvm.scala.Option.empty())

    theirs = PipelineModel.load(f"{tmp_path}/connect")
    assert np.array_equal(column(theirs.transform(points), "probability"), np.load(tmp_path / "connect.npy"))
