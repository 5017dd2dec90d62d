"""Spark Connect's servers, and its client: the wheel beside pyspark-client, with no Java."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from cortado.ml import NeuralNetClassifier
from frames import column
from programs import HERE, SUBMIT_OPTIONS, TOOLS, environment, free_port, run
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame


@contextmanager
def server(installed: Path, *options: str) -> Iterator[int]:
    """Runs the server of an environment's PySpark in the working folder, and gives its port."""
    stock = next(installed.glob("lib/python*/site-packages/pyspark"))
    # A cluster's workers leave their copies of the jars in SPARK_HOME.
    (home := Path.cwd() / "server").mkdir()
    for part in "bin", "jars", "python":
        (home / part).symlink_to(stock / part)
    port, log = free_port(), home / "log"
    command = [home / "bin/spark-submit", *SUBMIT_OPTIONS, "--conf", f"spark.connect.grpc.binding.port={port}"]
    command += [*options, "--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    variables = os.environ | {"SPARK_HOME": str(home), "PYSPARK_PYTHON": str(installed / "bin/python")}
    with (
        log.open("w") as out,
        subprocess.Popen(command, env=variables, stdout=out, stderr=out, start_new_session=True) as child,
    ):
        try:
            while "Spark Connect server started" not in log.read_text():
                assert child.poll() is None, log.read_text()
                time.sleep(0.5)
            yield port
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


def run_python(
    port: int, folder: Path, *arguments: object, base: str = "connect", status: int = 0
) -> subprocess.CompletedProcess[str]:
    python = environment(TOOLS / base / "bin/python", folder / "environment")
    run(python, "-m", "pip", "install", os.environ["CORTADO_WHEEL"] + "[connect]")
    settings = {"PATH": python.parent, "JAVA_HOME": "", "SPARK_REMOTE": f"sc://127.0.0.1:{port}", "EXCHANGE": folder}
    return run(python, *arguments, status=status, **settings)


def run_tests(port: int, points: DataFrame, folder: Path, base: str = "connect") -> None:
    """Runs the tests that are marked `both`, and exchanges a pipeline each way with test_client.py."""
    stages = [VectorAssembler(inputCols=["x", "y"], outputCol="features"), NeuralNetClassifier(hiddenLayers=[8])]
    ours = Pipeline(stages=stages).fit(points)
    ours.save(f"{folder}/classic")
    np.save(folder / "classic.npy", column(ours.transform(points), "probability"))

    # The other files import what a client lacks.
    files = [file for file in sorted(HERE.glob("test_*.py")) if "pytest.mark.both" in file.read_text()]
    run_python(port, folder, "-m", "pytest", "--basetemp", folder / "tests", "-m", "both", *files, base=base)

    theirs = PipelineModel.load(f"{folder}/connect")
    assert np.array_equal(column(theirs.transform(points), "probability"), np.load(folder / "connect.npy"))
