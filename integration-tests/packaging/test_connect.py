"""Spark Connect, served by the JVM of the classic tests. test_wide.py has servers of their own."""

from pathlib import Path

import clients
import pytest
from programs import free_port
from pyspark.sql import DataFrame, SparkSession


@pytest.mark.timeout(1200)
def test_a_client_passes_its_tests_and_models_cross_both_ways(
    spark: SparkSession, points: DataFrame, tmp_path: Path
) -> None:
    port = free_port()
    spark._jsc.sc().env().conf().set("spark.connect.grpc.binding.port", str(port))
    service = spark._jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(spark._jsc.sc())
    try:
        clients.run_tests(port, points, tmp_path)
    finally:
        service.stop(spark._jvm.scala.Option.empty(), spark._jvm.scala.Option.empty())
