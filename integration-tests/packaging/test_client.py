"""What only a client of Spark Connect can check. test_connect.py runs this file."""

import gc
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tiny_bert
from cortado.ml import AccuracyEvaluator, NeuralNetClassifier, NeuralNetEmbedder, _connect
from cortado.ml._stage import Stage
from frames import column
from programs import ROOT, python_blocks
from pyspark.errors import IllegalArgumentException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression, LogisticRegressionModel
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import StandardScaler, VectorAssembler
from pyspark.ml.tuning import ParamGridBuilder, TrainValidationSplit
from pyspark.sql import DataFrame, SparkSession

pytestmark = pytest.mark.both


def cached(spark: SparkSession) -> set[str]:
    gc.collect()
    return set(re.findall(r"[0-9a-f-]{36}", " ".join(spark.client._get_ml_cache_info())))


def evict(spark: SparkSession, stage: Stage) -> None:
    name = str(stage._java_obj._java_obj)
    assert name in cached(spark)
    spark.client._delete_ml_cache([name], evict_only=True)
    assert name not in cached(spark)


@contextmanager
def setting(spark: SparkSession, name: str, value: str) -> Iterator[None]:
    spark.conf.set(name, value)
    try:
        yield
    finally:
        spark.conf.unset(name)


def test_the_client_has_no_java() -> None:
    assert (shutil.which("java"), find_spec("py4j"), find_spec("pyspark.core")) == (None, None, None)


def test_mllibs_own_stages_still_work(rows: DataFrame, tmp_path: Path) -> None:
    scaled = StandardScaler(inputCol="features", outputCol="scaled").fit(rows).transform(rows)
    easy = scaled.selectExpr("scaled", "if(x > 0, 1, 0) as label")
    LogisticRegression(featuresCol="scaled", maxIter=3).fit(easy).save(f"{tmp_path}/model")
    loaded = LogisticRegressionModel.load(f"{tmp_path}/model")
    assert BinaryClassificationEvaluator().evaluate(loaded.transform(easy)) > 0.99


def test_a_model_survives_eviction_with_its_summary_and_counts(spark: SparkSession, rows: DataFrame) -> None:
    model = NeuralNetClassifier(hiddenLayers=[8], epochs=2, handleInvalid="keep", validationFraction=0).fit(rows)
    some = rows.selectExpr("id", "if(id = 3, null, features) as features").filter("id < 9")
    before, losses = sorted(model.transform(some).collect()), model.summary.lossHistory
    invalid = model.invalidRows
    evict(spark, model)
    assert (model.summary.lossHistory, model.invalidRows) == (losses, invalid)
    assert sorted(model.transform(some).collect()) == before
    assert model.invalidRows > invalid > 0
    evict(spark, model)
    # Neither was worked out before the evictions.
    assert model.summary.evaluation.metrics == model.evaluate(rows).metrics
    assert "<h2>Importances</h2>" in model.summary.reportHtml


def test_a_base_model_and_an_initial_model_survive_eviction(spark: SparkSession, tmp_path: Path) -> None:
    texts = spark.sql("select 0 as id, 'my card is lost' as text")
    model = NeuralNetEmbedder(baseModel=tiny_bert.write(tmp_path / "base")).pretrained()
    shutil.rmtree(tmp_path / "base")
    before = column(model.transform(texts), "embedding")
    evict(spark, model)
    embedder = NeuralNetEmbedder().setInitialModel(model)
    del model
    evict(spark, embedder)
    assert np.array_equal(column(embedder.pretrained().transform(texts), "embedding"), before)


def test_the_server_frees_a_model_that_nothing_uses(spark: SparkSession, rows: DataFrame) -> None:
    before = cached(spark)
    estimator = NeuralNetClassifier(hiddenLayers=[], epochs=1)
    grid = ParamGridBuilder().addGrid(estimator.seed, [1, 2]).build()
    tuner = TrainValidationSplit(estimator=estimator, estimatorParamMaps=grid, evaluator=AccuracyEvaluator())
    scored = tuner.setParallelism(2).fit(rows).bestModel.copy().transform(rows)
    assert len(cached(spark) - before) == 1
    assert scored.filter("prediction >= 0").count() == 400
    del scored
    assert cached(spark) - before == set()


def test_a_model_too_large_for_the_server_is_refused_before_it_trains(spark: SparkSession, rows: DataFrame) -> None:
    limit = "spark.connect.session.connectML.mlCache.memoryControl.maxModelSize"
    with setting(spark, limit, "1k"), pytest.raises(IllegalArgumentException, match=f"at most 1024 .* raise {limit}"):
        NeuralNetClassifier(hiddenLayers=[100], epochs=10_000_000).fit(rows)


def test_a_model_is_refused_in_another_session(spark: SparkSession, rows: DataFrame) -> None:
    model = NeuralNetClassifier(hiddenLayers=[], epochs=1).fit(rows)
    other = type(spark)(os.environ["SPARK_REMOTE"])
    with pytest.raises(RuntimeError, match="belongs to another session; save it there"):
        model.transform(other.range(1))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"type": "java.io.File"}, 'no stage "java.io.File"'),
        ({"method": "getClass"}, 'no method "getClass"'),
        ({"params": {"newer": 1}}, 'no Param "newer"'),
    ],
)
def test_the_server_refuses_what_is_not_on_its_lists(spark: SparkSession, change: dict, message: str) -> None:
    request = json.loads(NeuralNetClassifier()._request("toString")) | change
    with pytest.raises(IllegalArgumentException, match=message):
        _connect.answer(None, json.dumps(request), None)


def test_models_cross_from_and_to_classic_spark(points: DataFrame) -> None:
    folder = Path(os.environ["EXCHANGE"])
    theirs = PipelineModel.load(f"{folder}/classic")
    assert np.array_equal(column(theirs.transform(points), "probability"), np.load(folder / "classic.npy"))
    stages = [VectorAssembler(inputCols=["x", "y"], outputCol="features"), NeuralNetClassifier(hiddenLayers=[4])]
    ours = Pipeline(stages=stages).fit(points)
    ours.write().overwrite().save(f"{folder}/connect")
    np.save(folder / "connect.npy", column(ours.transform(points), "probability"))


def test_the_manuals_page_runs(spark: SparkSession, tmp_path: Path) -> None:
    names: dict[str, object] = {}
    for block in python_blocks(ROOT / "docs/connect.md"):
        exec(block.replace("sc://localhost", os.environ["SPARK_REMOTE"]).replace("/tmp/", f"{tmp_path}/"), names)
    assert names["model"].summary.areaUnderROC > 0.95
    assert (tmp_path / "report.html").read_text() == names["model"].summary.reportHtml
