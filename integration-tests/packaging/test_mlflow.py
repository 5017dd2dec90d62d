"""Logged models and fits. MLflow keeps its runs in the driver's folder."""

import json
import os
import sys
from collections.abc import Iterator
from datetime import date, datetime
from pathlib import Path

import cortado.mlflow
import mlflow
import numpy as np
import pandas as pd
import pytest
import tiny_bert
from cortado.ml import NeuralNetClassifier, NeuralNetEmbedder, NeuralNetRegressor
from frames import column
from mlflow.pyfunc import scoring_server
from programs import HERE, SPARK_SETTINGS, TOOLS, environment, facts, run
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import StandardScaler, VectorAssembler
from pyspark.sql import DataFrame, SparkSession

RAW = ["age", "monthly.fee", "plan", "joined", "seen"]


@pytest.fixture(scope="module")
def customers(spark: SparkSession) -> Iterator[DataFrame]:
    """The zone is not the one of the sessions that load the models."""
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    yield spark.range(0, 60, 1, 2).selectExpr(
        "id",
        "if(id % 7 = 0, null, int(20 + id)) as age",
        "cast(50 + 40 * sin(id) as decimal(6, 2)) as `monthly.fee`",
        "if(id % 9 = 0, null, if(id % 2 = 0, 'basic', 'plus')) as plan",
        "date_add(date '2020-01-01', int(id * 9)) as joined",
        "timestamp_seconds(1700000000 + id * 5000) as seen",
        "concat(repeat('my ', int(id % 5)), 'card is lost') as text",
        "if(sin(id) > 0, 'yes', 'no') as label",
    )
    spark.conf.unset("spark.sql.session.timeZone")


@pytest.fixture(scope="module")
def table(customers: DataFrame) -> tuple[PipelineModel, str]:
    assembler = VectorAssembler(inputCols=["id"], outputCol="ids")
    classifier = NeuralNetClassifier(featuresCols=[*RAW, "ids"], hiddenLayers=[8], epochs=3)
    model = Pipeline(stages=[assembler, classifier]).fit(customers)
    with mlflow.start_run():
        return model, cortado.mlflow.log_model(model, input_example=customers.drop("text", "label")).model_uri


@pytest.fixture(scope="module")
def exchange(
    customers: DataFrame, table: tuple[PipelineModel, str], tmp_path_factory: pytest.TempPathFactory
) -> tuple[list[str], dict[str, np.ndarray]]:
    """The arguments of mlflow_consumer.py, and the results that it should give."""
    folder = tmp_path_factory.mktemp("exchange")
    embedder = NeuralNetEmbedder(baseModel=tiny_bert.write(folder / "base")).pretrained()
    with mlflow.start_run():
        text = cortado.mlflow.log_model(embedder, "embedder").model_uri
    (folder / "base").rename(folder / "gone")
    customers.write.parquet(f"{folder}/rows")
    customers.toPandas().to_parquet(folder / "rows.pandas")
    return [table[1], text, f"{folder}/rows"], {
        "table": column(table[0].transform(customers), "probability"),
        "text": column(embedder.transform(customers), "embedding"),
    }


def assert_scores(python: Path, exchange: tuple[list[str], dict[str, np.ndarray]], *ways: str) -> None:
    settings = " ".join(f"--conf '{name}={value}'" for name, value in SPARK_SETTINGS.items())
    variables = {"PYSPARK_SUBMIT_ARGS": f"{settings} pyspark-shell", "PYSPARK_PYTHON": python, "PYTHONPATH": ""}
    said = facts(run(python, HERE / "mlflow_consumer.py", *exchange[0], *ways, SPARK_SCALA_VERSION="2.13", **variables))
    assert said["package"].endswith("/code/cortado/__init__.py")
    for way in ways:
        for name, expected in exchange[1].items():
            assert np.allclose(json.loads(said[way])[name], expected, atol=1e-6), (way, name)


def requirements(uri: str) -> Path:
    return Path(mlflow.artifacts.download_artifacts(uri), "requirements.txt")


def test_models_score_in_a_new_environment(exchange: tuple, tmp_path: Path) -> None:
    assert_scores(environment(TOOLS / "pyspark/bin/python", tmp_path / "environment"), exchange, "spark", "pyfunc")


@pytest.mark.wide
@pytest.mark.timeout(1200)
def test_their_requirements_alone_are_enough(exchange: tuple, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("PIP_NO_INDEX", raising=False)
    run(TOOLS / "pyspark/bin/python", "-m", "venv", tmp_path / "empty")
    python = tmp_path / "empty/bin/python"
    run(python, "-m", "pip", "install", "--no-compile", "--requirement", requirements(exchange[0][0]))
    for way in "pyfunc", "cluster":
        assert_scores(python, exchange, way)


def test_no_requirement_is_cortado(table: tuple[PipelineModel, str], tmp_path: Path) -> None:
    listed = requirements(table[1])
    names = {line.split("==")[0] for line in listed.read_text().splitlines()}
    assert names == {"mlflow", "pyspark", "numpy", "pandas", "pyarrow", "tqdm"}
    assert "cortado" not in listed.with_name("conda.yaml").read_text()
    for bare in "cortado", "Cortado[classic] >= 0.1":
        with pytest.raises(ValueError, match="would install a stranger's package"):
            cortado.mlflow.save_model(table[0], tmp_path / "model", extra_pip_requirements=[bare])


def test_mlflow_infers_no_such_requirement(tmp_path: Path) -> None:
    (tmp_path / "loader.py").write_text("def _load_pyfunc(path):\n    import cortado\n    return cortado\n")
    mlflow.pyfunc.save_model(f"{tmp_path}/model", loader_module="loader", code_paths=[f"{tmp_path}/loader.py"])
    assert "cortado" not in (tmp_path / "model/requirements.txt").read_text()


def test_a_json_request_keeps_nulls_dates_and_times(spark: SparkSession, customers: DataFrame, table: tuple) -> None:
    function = mlflow.pyfunc.load_model(table[1])
    record = {"id": 1, "age": None, "monthly.fee": 60, "plan": None, "joined": "2020-03-01", "seen": "2023-11-15 09:30"}
    request = json.dumps({"dataframe_records": [record, record | {"age": 40, "plan": "plus"}]})
    answer = scoring_server.invocations(request, "application/json", function, function.metadata.get_input_schema())
    given = json.loads(answer.response)["predictions"]
    same = spark.sql(
        "SELECT 1L id, age, 60 `monthly.fee`, plan, date '2020-03-01' joined, timestamp '2023-11-15 09:30:00' seen"
        " FROM VALUES (null, null), (40, 'plus') AS rows(age, plan)"
    )
    for row, expected in zip(given, table[0].transform(same).collect(), strict=True):
        assert row["predictedLabel"] == expected.predictedLabel
        assert np.allclose(row["probability"], expected.probability, atol=1e-6)

    typed = record | {"monthly.fee": 60.0, "joined": date(2020, 3, 1), "seen": datetime(2023, 11, 15, 9, 30)}
    alone = function.predict(pd.DataFrame([typed | {"age": np.nan}], index=["a"]))
    assert np.allclose(alone.loc["a", "probability"], given[0]["probability"], atol=1e-6)


def test_vectors_come_as_arrays_and_skipped_rows_keep_their_place(rows: DataFrame, tmp_path: Path) -> None:
    scaler = StandardScaler(inputCol="features", outputCol="scaled")
    regressor = NeuralNetRegressor(featuresCol="scaled", labelCol="target", epochs=1, handleInvalid="skip")
    model = Pipeline(stages=[scaler, regressor.setHiddenLayers([4])]).fit(rows)
    example = rows.select("features").limit(3).toPandas()
    cortado.mlflow.save_model(model, tmp_path / "model", input_example=example, output_cols=["prediction"])
    arrays = [list(vector) for vector in example["features"]]
    arrays[1] = [np.inf, 0.0]
    found = mlflow.pyfunc.load_model(f"{tmp_path}/model").predict(pd.DataFrame({"features": arrays}))
    expected = column(model.transform(rows.limit(3)), "prediction") * [1, np.nan, 1]
    assert list(found) == ["prediction"]
    assert np.allclose(found["prediction"], expected, atol=1e-6, equal_nan=True)
    with pytest.raises(FileExistsError):
        cortado.mlflow.save_model(model, tmp_path / "model")
    with pytest.raises(TypeError, match="got a NeuralNetRegressor; expected a fitted model"):
        cortado.mlflow.log_model(regressor)


@pytest.mark.parametrize("validation", [0.0, 0.2])
def test_a_run_gets_each_epoch_once(rows: DataFrame, validation: float) -> None:
    classifier = NeuralNetClassifier(hiddenLayers=[4], epochs=3, validationFraction=validation)

    def history(name: str) -> list[tuple[int, float]]:
        metrics = mlflow.MlflowClient().get_metric_history(mlflow.active_run().info.run_id, name)
        return sorted((metric.step, metric.value) for metric in metrics)

    with mlflow.start_run():
        model = classifier.setProgressListener(cortado.mlflow.EpochLogger()).fit(rows)
        summary = model.summary
        expected = {"loss": summary.lossHistory, "accuracy": summary.accuracyHistory}
        expected |= {f"val_{name}": summary.validationHistory(name) for name in summary.validationMetrics}
        for _ in range(2):
            for name, values in expected.items():
                assert np.allclose(history(name), list(enumerate(values, 1))), name
            cortado.mlflow.log_summary(model, report=False)

    with mlflow.start_run() as later:
        cortado.mlflow.log_summary(PipelineModel([model]), report=bool(validation))
        for name, values in expected.items():
            assert history(name) == list(enumerate(values, 1))
    assert mlflow.get_run(later.info.run_id).data.params["cortado.epochs"] == "3"
    if validation:
        assert mlflow.artifacts.load_text(f"{later.info.artifact_uri}/report.html") == summary.reportHtml
    with pytest.raises(RuntimeError, match="no active MLflow run"):
        cortado.mlflow.log_summary(model)


def test_the_import_turns_telemetry_off(monkeypatch: pytest.MonkeyPatch) -> None:
    """pytest's own variable, which the child inherits, keeps MLflow silent if this breaks."""
    assert "PYTEST_CURRENT_TEST" in os.environ
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    code = "import cortado.mlflow, mlflow.environment_variables as e; print(e.MLFLOW_DISABLE_TELEMETRY.get())"
    assert run(sys.executable, "-c", code).stdout == "True\n"
