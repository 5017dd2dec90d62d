"""What a newcomer tries gives a value or a plain error, and never a KeyError or Py4J's own."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import tiny_bert
from cortado.ml import (
    AccuracyEvaluator,
    NetBuilder,
    NeuralNet,
    NeuralNetClassificationModel,
    NeuralNetClassifier,
    NeuralNetEmbedder,
    NeuralNetRegressor,
)
from pyspark.errors import IllegalArgumentException, PySparkException
from pyspark.sql import DataFrame, is_remote

pytestmark = pytest.mark.both


@pytest.fixture(scope="module")
def model(rows: DataFrame) -> NeuralNetClassificationModel:
    return NeuralNetClassifier(hiddenLayers=[5], epochs=1).fit(rows)


def test_every_getter_answers(model: NeuralNetClassificationModel) -> None:
    estimators = NeuralNetClassifier(), NeuralNetRegressor(), NeuralNet(), NeuralNetEmbedder()
    for stage in model, *estimators, AccuracyEvaluator():
        for param in stage.params:
            value = getattr(stage, f"get{param.name[0].upper()}{param.name[1:]}")()
            if (stage, param.name) != (model, "net"):
                assert value == stage.extractParamMap().get(param), param.name


def test_a_model_gives_the_net_that_its_fit_chose(model: NeuralNetClassificationModel, tmp_path: Path) -> None:
    model.save(tmp_path / "model")
    assert model.getNet() == (tmp_path / "model/data/net.prototxt").read_text()
    assert "num_output: 5" in model.getNet()
    assert NeuralNetEmbedder(baseModel=tiny_bert.write(tmp_path / "base")).pretrained().getNet() is None


def test_numpys_numbers_are_numbers() -> None:
    classifier = NeuralNetClassifier(learningRate=np.float32(0.5), hiddenLayers=np.int32([8]), thresholds=[np.half(1)])
    assert (classifier.getLearningRate(), classifier.getHiddenLayers(), classifier.getThresholds()) == (0.5, [8], [1])


def test_a_model_is_copied_but_not_pickled(model: NeuralNetClassificationModel) -> None:
    assert copy.deepcopy(model).numClasses == 2
    assert pickle.loads(pickle.dumps(NeuralNetClassifier(epochs=2))).getEpochs() == 2
    with pytest.raises(TypeError, match="cannot be pickled or used inside a UDF"):
        pickle.dumps(model)


@pytest.mark.parametrize(
    "code, message",
    [
        ("NeuralNet().setInitialModel(model)", "is a NeuralNetClassificationModel; expected a NeuralNetModel"),
        ("NeuralNet().setProgressListener(3)", "the listener is a int; expected a function"),
        ("NeuralNet(epoch=3)", 'one is "epochs"'),
        ("NeuralNet(net='lenet.prototxt')", "or the path in netFile"),
        ("NeuralNet(net=blob)", "got a Blob; expected the NetBuilder"),
        ("blob.convolution(5, 20)", r"the kernel is 5; expected one such as Kernel\(3\)"),
        ("blob.maxPool(2)", "the kernel is 2"),
        ("blob.softmaxLoss('label')", "is 'label'; expected a Blob"),
        ("NetBuilder().input('x', (1, 2))", "expected each size as an argument of its own"),
    ],
)
def test_a_wrong_type_is_named(code: str, message: str, model: NeuralNetClassificationModel) -> None:
    with pytest.raises(TypeError, match=message):
        eval(code, globals(), {"model": model, "blob": NetBuilder().input("x", 2)})


@pytest.mark.parametrize(
    "code, message",
    [
        ("NeuralNetClassificationModel().numClasses", "this model has no net"),
        ("NeuralNetClassifier().setInitialModel(NeuralNetClassificationModel())", "this model has no net"),
        ("NeuralNetClassifier(epochs=-1).fit(rows)", r"epochs has the invalid value -1; expected .*\(> 0\)"),
        ("model.evaluate(rows.selectExpr('features', '7 as label'))", 'column "label" has the label 7'),
        ("model.featureImportances(rows.selectExpr('array(x) as features', 'label'))", "has a row of 1 value"),
        ("AccuracyEvaluator().evaluate(rows.selectExpr('0d as prediction', '0.5 as label'))", "0.5"),
    ],
)
def test_a_wrong_value_is_named(code: str, message: str, model: NeuralNetClassificationModel, rows: DataFrame) -> None:
    with pytest.raises(IllegalArgumentException, match=message):
        eval(code, globals(), {"model": model, "rows": rows})


def test_a_failed_job_names_its_cause(model: NeuralNetClassificationModel, rows: DataFrame, tmp_path: Path) -> None:
    (tmp_path / "broken").write_text("no Parquet")
    broken = rows.sparkSession.read.schema(rows.schema).parquet(f"{tmp_path}/broken")
    with pytest.raises(PySparkException if is_remote() else RuntimeError, match="FAILED_READ_FILE.*broken"):
        model.evaluate(broken)
