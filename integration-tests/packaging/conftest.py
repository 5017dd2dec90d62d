import os
from collections.abc import Iterator
from pathlib import Path

import cortado
import pytest
from consumers import Consumer
from programs import SPARK_SETTINGS
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

# test_connect.py names a server, and runs pytest again in a client's environment.
REMOTE = os.environ.get("SPARK_REMOTE")
collect_ignore = [] if REMOTE else ["test_client.py"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def home(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The driver's working folder."""
    return tmp_path_factory.mktemp("driver")


@pytest.fixture(scope="session")
def spark(home: Path) -> Iterator[SparkSession]:
    settings = SPARK_SETTINGS | {"spark.jars": cortado.jar_path(), "spark.master": "local[2]"}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        session = SparkSession.builder.config(map={} if REMOTE else settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def points(spark: SparkSession) -> DataFrame:
    """Points whose label says whether x and y have the same sign, which no line can tell."""
    rows = spark.range(0, 400, 1, 2).selectExpr("id", "sin(id) as x", "sin(id * id) as y")
    return rows.selectExpr("*", "if(x * y > 0, 1, 0) as label", "3 * x - y as target").cache()


@pytest.fixture(scope="session")
def rows(points: DataFrame) -> DataFrame:
    return VectorAssembler(inputCols=["x", "y"], outputCol="features").transform(points).cache()


@pytest.fixture(scope="session")
def consumer(tmp_path_factory: pytest.TempPathFactory) -> Consumer:
    return Consumer.build(tmp_path_factory.mktemp("consumer"), "4.0.5")


@pytest.fixture(scope="session", autouse=True)
def mlflow_settings(home: Path) -> None:
    """MLflow keeps its runs in plain files, which need no database."""
    os.environ.update(
        MLFLOW_TRACKING_URI=(home / "mlruns").as_uri(),
        MLFLOW_ALLOW_FILE_STORE="true",
        MLFLOW_DFS_TMP=str(home / "mlflow-tmp"),
    )
