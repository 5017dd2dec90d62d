"""The stages in PySpark, on classic Spark and on Spark Connect."""

import json
import signal
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from cortado.ml import (
    AccuracyEvaluator,
    NetBuilder,
    NeuralNet,
    NeuralNetClassificationModel,
    NeuralNetClassifier,
    NeuralNetModel,
    NeuralNetRegressionModel,
    NeuralNetRegressor,
    TrainingProgress,
)
from frames import column
from programs import HERE, ROOT, TOOLS
from pyspark.errors import IllegalArgumentException
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import OneVsRest
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import DataFrame, SparkSession

pytestmark = [pytest.mark.both, pytest.mark.usefixtures("spark")]

POINT = Vectors.dense(0.5, 0.5)


def classifier() -> NeuralNetClassifier:
    return NeuralNetClassifier(hiddenLayers=[32], learningRate=0.03, epochs=20, seed=7)


@pytest.fixture(scope="module")
def model(rows: DataFrame) -> NeuralNetClassificationModel:
    return classifier().setValidationFraction(0.2).fit(rows)


def test_a_pipeline_fits_saves_and_loads(points: DataFrame, tmp_path: Path) -> None:
    assembler = VectorAssembler(inputCols=["x", "y"], outputCol="features")
    Pipeline(stages=[assembler, classifier()]).save(f"{tmp_path}/pipeline")
    fitted = Pipeline.load(f"{tmp_path}/pipeline").fit(points)
    fitted.save(f"{tmp_path}/model")
    loaded = PipelineModel.load(f"{tmp_path}/model")

    net = loaded.stages[1]
    assert isinstance(net, NeuralNetClassificationModel)
    assert (net.uid, net.getHiddenLayers(), net.getSeed(), net.hasSummary) == (fitted.stages[1].uid, [32], 7, False)
    assert not net.isSet(net.solver)
    scored = loaded.transform(points)
    assert np.array_equal(column(scored, "probability"), column(fitted.transform(points), "probability"))
    assert AccuracyEvaluator().evaluate(scored) > 0.95


def test_cross_validation_chooses_saves_and_loads(rows: DataFrame, tmp_path: Path) -> None:
    estimator = classifier()
    grid = ParamGridBuilder().addGrid(estimator.hiddenLayers, [[], [32]]).build()
    tuner = CrossValidator(estimator=estimator, estimatorParamMaps=grid, evaluator=AccuracyEvaluator())
    tuner.setNumFolds(2).setParallelism(2).setSeed(1).fit(rows).save(f"{tmp_path}/tuned")
    tuned = CrossValidatorModel.load(f"{tmp_path}/tuned")

    assert tuned.avgMetrics[0] < 0.75 < 0.9 < tuned.avgMetrics[1]
    assert [list(choice.values()) for choice in tuned.getEstimatorParamMaps()] == [[[]], [[32]]]
    assert tuned.bestModel.getHiddenLayers() == [32]
    assert tuned.getEvaluator().evaluate(tuned.transform(rows)) > 0.95


def test_a_model_shows_the_defaults_that_its_fit_chose(model: NeuralNetClassificationModel) -> None:
    assert (model.getLrPolicy(), model.isSet(model.lrPolicy)) == ("cosine", False)
    assert model.copy().getWeightDecay() == pytest.approx(2 * 20 / model.summary.rowsSeen)
    assert (model.getLearningRate(), model.isSet(model.learningRate)) == (0.03, True)
    assert classifier().getLrPolicy() != "cosine"


def test_one_vs_rest_passes_its_weights_on(rows: DataFrame) -> None:
    weighted = rows.selectExpr("features", "label", "1.0d as weight")
    fitted = OneVsRest(classifier=classifier().setEpochs(1), weightCol="weight").fit(weighted)
    assert [each.getWeightCol() for each in fitted.models] == ["weight", "weight"]


def test_the_summary_has_python_values(model: NeuralNetClassificationModel, tmp_path: Path) -> None:
    summary = model.summary
    assert len(summary.lossHistory) == len(summary.accuracyHistory) == 20
    assert summary.bestEpoch == np.argmin(summary.validationHistory("loss")) + 1
    assert summary.lossHistory[-1] < summary.lossHistory[0] / 2
    assert summary.validationHistory("accuracy")[summary.bestEpoch - 1] == summary.validationMetrics["accuracy"] > 0.9
    assert summary.rowsSeen == 20 * (400 - summary.evaluation.rows)
    assert summary.areaUnderROC > 0.95
    assert (summary.numWorkers, summary.aggregation, summary.notes, summary.skippedRows) == (1, "sync", [], 0)
    assert summary.gradientExchange == "none"
    assert "oneDNN" in summary.workers[0]
    summary.saveReport(tmp_path / "report.html")
    assert "uPlot" in summary.reportHtml
    assert (tmp_path / "report.html").read_text() == summary.reportHtml


def test_a_model_explains_itself(model: NeuralNetClassificationModel, rows: DataFrame) -> None:
    importances = model.featureImportances(rows)
    assert set(importances) == {"x", "y"}
    assert list(importances.values()) == sorted(importances.values(), reverse=True)
    assert max(model.featureImportances(rows, "accuracy").values()) > 0.1
    scored = model.copy().setContribPredictionCol("shares").transform(rows.filter("id < 5"))
    assert column(scored, "shares").sum(axis=1) == pytest.approx(column(scored, "rawPrediction")[:, 1])


def test_evaluations_agree(model: NeuralNetClassificationModel, rows: DataFrame) -> None:
    scored = model.transform(rows)
    labels, predictions = column(scored, "label"), column(scored, "prediction")
    counts = [[np.sum((labels == actual) & (predictions == said)) for said in (0, 1)] for actual in (0, 1)]
    evaluation = model.evaluate(rows)
    assert (evaluation.labels, evaluation.confusionMatrix) == (["0", "1"], counts)
    assert evaluation.metric("accuracy") == evaluation.metrics["accuracy"] == np.mean(labels == predictions)
    assert evaluation.topKAccuracy(np.int64(2)) == evaluation.topKAccuracy(3) == 1
    assert evaluation.topKAccuracies == [evaluation.metric("accuracy"), 1]
    assert AccuracyEvaluator().accuracyByLabel(scored) == dict(enumerate(evaluation.accuracyByLabel))


def test_one_row_is_scored_with_the_params_of_the_moment(model: NeuralNetClassificationModel, rows: DataFrame) -> None:
    first = model.transform(rows).filter("id = 1").first()
    assert (model.numFeatures, model.numClasses) == (2, 2)
    assert model.predictRaw(first.features).toArray() == pytest.approx(first.rawPrediction.toArray(), abs=1e-5)
    assert model.predictProbability(first.features)[1] == pytest.approx(first.probability[1], abs=1e-5)
    biased = model.copy().setThresholds([0.0, 1.0])
    assert (model.predict(POINT), biased.predict(POINT)) == (1, 0)
    assert biased.setThresholds(None).predict(POINT) == 1


def test_a_regressor_goes_on_from_a_loaded_model(rows: DataFrame, tmp_path: Path) -> None:
    first = NeuralNetRegressor(labelCol="target", hiddenLayers=[16], learningRate=0.02, epochs=20).fit(rows)
    first.save(f"{tmp_path}/model")
    loaded = NeuralNetRegressionModel.load(f"{tmp_path}/model")
    assert loaded.predict(POINT) == loaded.predictTargets(POINT)[0] == pytest.approx(1, abs=0.2)
    NeuralNetRegressor(labelCol="target", epochs=1).setInitialModel(loaded).copy().save(f"{tmp_path}/estimator")
    second = NeuralNetRegressor.load(f"{tmp_path}/estimator").fit(rows)
    assert second.summary.lossHistory[0] < first.summary.lossHistory[0] / 10


def test_a_net_of_ones_own_gives_what_its_weights_say(rows: DataFrame, tmp_path: Path) -> None:
    net = NetBuilder()
    point = net.input("point", 2)
    point.dense(np.int64(3)).named("code").dense(2).named("copy").euclideanLoss(point)
    fitted = NeuralNet(net=net, epochs=1).setInput("point", "features").fit(rows).setOutput("code", "embedding")
    weights = fitted.weights()
    expected = column(rows, "features") @ weights["code/0"].reshape(3, 2).T + weights["code/1"]
    assert column(fitted.transform(rows), "embedding") == pytest.approx(expected, abs=1e-5)

    fitted.saveCaffe(tmp_path / "net.prototxt")
    files = NeuralNet(netFile=f"{tmp_path}/net.prototxt", weightsFile=f"{tmp_path}/net.caffemodel")
    files.setInput("point", "features").setOutput("code", "embedding").pretrained().save(f"{tmp_path}/model")
    loaded = NeuralNetModel.load(f"{tmp_path}/model")
    assert column(loaded.transform(rows), "embedding") == pytest.approx(expected, abs=1e-5)


def test_weights_that_need_several_answers_arrive_in_order(spark: SparkSession) -> None:
    net = NetBuilder()
    point = net.input("point", 2)
    point.dense(700).named("a").dense(800).named("b").dense(2).named("c").euclideanLoss(point)
    row = spark.sql("select 0 as id, array(0.5d, -1d) as point")
    fitted = NeuralNet(net=net, maxSteps=1, numWorkers=1).setOutput("c", "c").fit(row)
    weights, values = fitted.weights(), np.array([0.5, -1])
    for layer in "abc":
        values = weights[f"{layer}/0"].reshape(-1, len(values)) @ values + weights[f"{layer}/1"]
    assert column(fitted.transform(row), "c")[0] == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("kind", [NeuralNetClassifier, NeuralNetRegressor])
def test_a_predictor_pairs_blobs_with_columns(kind: type[NeuralNetClassifier | NeuralNetRegressor]) -> None:
    stage = kind().setInput("a", "b").setOutput("c", "d")
    assert (stage.getInputCols(), stage.getOutputBlobs()) == (["b"], ["c"])


def test_an_lstm_learns_an_order_beside_another_input(spark: SparkSession, tmp_path: Path) -> None:
    random = np.random.default_rng(1)
    texts = [random.permutation(length).tolist() for length in random.integers(2, 9, 1500)]
    rows = spark.createDataFrame(
        [(row, words, 1.0, int(words.index(0) < words.index(1))) for row, words in enumerate(texts)],
        "id int, text array<int>, age double, label int",
    )
    net = NetBuilder()
    net.sequence("words").embed(8, 16).lstm(32).named("state").concat(net.input("age", 1)).dense(2)
    NeuralNetClassifier(net=net).setInput("words", "text").fit(rows).save(f"{tmp_path}/model")
    model = NeuralNetClassificationModel.load(f"{tmp_path}/model").setOutput("state", "summary")
    assert model.evaluate(rows).metric("accuracy") > 0.97
    assert column(model.transform(rows.limit(3)), "summary").shape == (3, 32)
    model.saveOnnx(tmp_path / "model.onnx")
    assert b"words_lengths" in (tmp_path / "model.onnx").read_bytes()


def test_a_listener_hears_of_every_step_also_in_a_copy(rows: DataFrame) -> None:
    heard: list[TrainingProgress] = []
    estimator = classifier().setValidationFraction(0).setProgressListener(heard.append)
    summary = estimator.fit(rows, {estimator.epochs: 2}).summary
    assert [progress.step for progress in heard] == list(range(1, 15))
    assert heard[-1] == TrainingProgress(2, 14, 14, 800, summary.lossHistory[1], summary.accuracyHistory[1], {})


def test_a_slow_listener_skips_steps_but_no_epochs_end(rows: DataFrame) -> None:
    heard: list[TrainingProgress] = []

    def listen(progress: TrainingProgress) -> None:
        heard.append(progress)
        time.sleep(0.4)

    # A round's steps arrive together, so the listener falls behind on any machine.
    estimator = classifier().setAggregation("rounds").setEpochs(2).setBatchSize(8).setValidationFraction(0.2)
    summary = estimator.setProgressListener(listen).fit(rows).summary
    assert len(heard) < summary.steps == heard[-1].step
    ends = [progress for progress in heard if progress.validation]
    assert [end.loss for end in ends] == summary.lossHistory
    assert [end.validation["loss"] for end in ends] == summary.validationHistory("loss")


def test_a_listeners_error_ends_the_fit(rows: DataFrame) -> None:
    with pytest.raises(ZeroDivisionError):
        classifier().setEpochs(10_000_000).setProgressListener(lambda progress: progress.step / 0).fit(rows)


def test_ctrl_c_ends_the_fit_in_the_jvm(spark: SparkSession, rows: DataFrame) -> None:
    def comes_to(training: bool) -> bool:
        deadline = time.monotonic() + 60
        threads = "select java_method('java.lang.Thread', 'getAllStackTraces')"
        while ("cortado-fit" in spark.sql(threads).first()[0]) != training:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.2)
        return True

    def press() -> None:
        comes_to(training=True)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=press).start()
    with pytest.raises(KeyboardInterrupt):
        classifier().setEpochs(10_000_000).setAggregation("rounds").setLocalSteps(1).fit(rows)
    assert comes_to(training=False)
    assert classifier().setEpochs(1).fit(rows).summary.rowsSeen > 0


def test_mistakes_are_named(rows: DataFrame, model: NeuralNetClassificationModel, tmp_path: Path) -> None:
    with pytest.raises(TypeError, match='NeuralNetClassifier has no Param "epoch"'):
        NeuralNetClassifier(epoch=3)
    with pytest.raises(TypeError, match="frozenLayers"):
        NeuralNetClassifier(frozenLayers="conv1")
    with pytest.raises(IllegalArgumentException, match='solver is "adamm"; expected one of'):
        NeuralNetClassifier(solver="adamm").fit(rows)
    with pytest.raises(IllegalArgumentException, match='column "target"'):
        NeuralNetClassifier(labelCol="target").fit(rows)
    with pytest.raises(IllegalArgumentException, match="epochs is 4294967297; expected a value that fits"):
        NeuralNetClassifier(epochs=2**32 + 1).fit(rows)
    with pytest.raises(TypeError, match="is a NeuralNetClassificationModel; expected a NeuralNetModel"):
        NeuralNet().setInitialModel(model)
    with pytest.raises(TypeError, match="expected a Spark DataFrame"):
        model.evaluate(None)
    with pytest.raises(IllegalArgumentException, match='no metric "rmse"'):
        model.summary.validationHistory("rmse")
    model.save(f"{tmp_path}/model")
    with pytest.raises(IllegalArgumentException, match="holds a NeuralNetClassificationModel"):
        NeuralNetModel.load(f"{tmp_path}/model")
    with pytest.raises(IllegalArgumentException, match="already exists"):
        model.save(f"{tmp_path}/model")
    model.copy().setBatchSize(5).write().overwrite().save(f"{tmp_path}/model")
    loaded = NeuralNetClassificationModel.load(tmp_path / "model")
    assert loaded.getBatchSize() == 5
    with pytest.raises(RuntimeError, match="no training summary"):
        _ = loaded.summary


def test_a_param_that_the_fit_had_can_be_cleared(rows: DataFrame) -> None:
    fitted = classifier().setEpochs(1).setPredictionCol("guess").setValidationTol(float("inf")).fit(rows)
    cleared = fitted.copy().setPredictionCol(None)
    assert (fitted.transform(rows).columns[-1], cleared.transform(rows).columns[-1]) == ("guess", "prediction")
    assert fitted.getValidationTol() == float("inf")


def test_a_transform_keeps_the_columns_of_its_input(model: NeuralNetClassificationModel, rows: DataFrame) -> None:
    some = rows.filter("id < 3")
    assert sorted(model.transform(some).select(some["id"]).collect()) == [(0,), (1,), (2,)]


def test_files_are_reached_with_the_sessions_settings(spark: SparkSession, rows: DataFrame, tmp_path: Path) -> None:
    spark.conf.set("fs.viewfs.impl.disable.cache", "true")
    spark.conf.set("fs.viewfs.mounttable.own.link./here", tmp_path.as_uri())
    here = "viewfs://own/here"
    estimator = classifier().setEpochs(1).setCheckpointDir(f"{here}/checkpoints").setTensorBoardDir(f"{here}/runs")
    estimator.fit(rows).save(f"{here}/model")
    NeuralNetClassificationModel.load(f"{here}/model").saveOnnx(f"{here}/model.onnx")
    assert {file.name for file in tmp_path.glob("[!.]*")} == {"checkpoints", "runs", "model", "model.onnx"}


def test_a_stream_is_transformed(spark: SparkSession, model: NeuralNetClassificationModel, rows: DataFrame) -> None:
    folder = Path.cwd()
    rows.write.parquet(f"{folder}/rows")
    stream = model.transform(spark.readStream.schema(rows.schema).parquet(f"{folder}/rows"))
    writer = stream.writeStream.trigger(availableNow=True).option("checkpointLocation", f"{folder}/state")
    assert writer.start(f"{folder}/scored").awaitTermination(120)
    scored = spark.read.parquet(f"{folder}/scored")
    assert np.array_equal(column(scored, "prediction"), column(model.transform(rows), "prediction"))


def test_the_pipeline_of_the_train_command_loads_scores_and_saves(spark: SparkSession, tmp_path: Path) -> None:
    PipelineModel.load(f"{ROOT}/spark-stages/src/test/resources/saved/version-3/pipeline").save(f"{tmp_path}/again")
    row = spark.sql("select double(null) as size, 1700000020 as time, 'Évora' as town")
    scored = PipelineModel.load(f"{tmp_path}/again").transform(row).first()
    assert scored.probability[0] == pytest.approx(0.627305, abs=1e-4)


def test_raw_columns_and_text_labels(points: DataFrame, tmp_path: Path) -> None:
    columns = {
        "size": "if(id % 9 = 0, null, decimal(x * 100))",
        "shop": "if(x > 0, 'north', 'south')",
        "open": "id % 2 = 0",
        "day": "date_add(date'2024-01-01', int(id))",
        "seen": "timestamp_seconds(1700000000 + id * 5000)",
        "basket": "slice(array(id % 5, id % 7), 1, int(id % 3))",
    }
    table = points.selectExpr("x", "y", *(f"{sql} as {name}" for name, sql in columns.items()))
    table = VectorAssembler(inputCols=["y"], outputCol="vector").transform(table)
    table = table.selectExpr("*", "if(x > 0, 'yes', 'no') as label")
    NeuralNetClassifier(featuresCols=[*columns, "vector"], epochs=20).fit(table).save(f"{tmp_path}/model")
    loaded = NeuralNetClassificationModel.load(f"{tmp_path}/model").setPredictedLabelCol("answer")
    scored = loaded.transform(table)
    assert AccuracyEvaluator().evaluate(scored) > 0.95
    for row in scored.take(10):
        assert row.answer == ["no", "yes"][int(loaded.predict(row))]
        np.testing.assert_allclose(loaded.predictRaw(row.asDict()), row.rawPrediction, atol=1e-4)
    with pytest.raises(ValueError, match='there is no column "size"'):
        loaded.predict({"shop": "north"})
    regressor = NeuralNetRegressor(featuresCols=["size", "day"], labelCol="y", epochs=1).fit(table)
    row = regressor.transform(table).take(2)[1]
    assert regressor.predict(row) == pytest.approx(row.prediction, abs=1e-4)


def test_telco_churn_goes_from_its_file_to_onnx_runtime(spark: SparkSession, tmp_path: Path) -> None:
    file = ROOT.parent / "shared/public/tables/telco-churn.csv"
    if not file.exists():
        pytest.skip(f"{file} is absent")
    table = spark.read.csv(str(file), header=True, inferSchema=True)
    train, test = table.filter("hash(customerID) % 5 <> 0"), table.filter("hash(customerID) % 5 = 0")
    columns = table.drop("Churn").columns
    NeuralNetClassifier(featuresCols=columns, labelCol="Churn", epochs=5).fit(train).save(f"{tmp_path}/model")
    model = NeuralNetClassificationModel.load(f"{tmp_path}/model")
    assert model.evaluate(test).metric("areaUnderROC") > 0.82
    scored = model.transform(test).collect()
    assert {row.predictedLabel for row in scored} == {"Yes", "No"}

    model.saveOnnx(f"{tmp_path}/model.onnx")
    cells = json.dumps({name: [row[name] for row in scored] for name in columns})
    command = [TOOLS / "peers/bin/python", HERE / "onnx_runtime.py", tmp_path / "model.onnx"]
    exported = subprocess.run(command, input=cells, stdout=subprocess.PIPE, text=True, check=True, timeout=120)
    np.testing.assert_allclose(json.loads(exported.stdout), [row.probability for row in scored], atol=1e-5)
