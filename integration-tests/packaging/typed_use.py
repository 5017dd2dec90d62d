"""What a type checker has to know about the stages. mypy reads this, and fails if an ignore is not needed."""

from typing import assert_type

from cortado.ml import (
    AccuracyEvaluator,
    NetBuilder,
    NeuralNet,
    NeuralNetClassificationModel,
    NeuralNetClassifier,
    NeuralNetModel,
    NeuralNetRegressor,
)
from pyspark.ml import Pipeline
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import DataFrame


def right(rows: DataFrame) -> None:
    classifier = NeuralNetClassifier(net=NetBuilder(), hiddenLayers=(8, 4), labelCol="y", thresholds=[0.5, 0.5])
    assert_type(classifier.setEpochs(3).setLabelCol("y"), NeuralNetClassifier)
    assert_type(classifier.getHiddenLayers(), list[int] | None)
    assert_type(classifier.fit(rows).summary.lossHistory, list[float])
    assert_type(NeuralNetClassificationModel.load("model").setDevice("cpu"), NeuralNetClassificationModel)
    assert_type(NeuralNet(inputCols=["a"]).setOutput("b", "c").pretrained(), NeuralNetModel)
    grid = ParamGridBuilder().addGrid(classifier.epochs, [1, 2]).build()
    CrossValidator(
        estimator=Pipeline(stages=[classifier]), estimatorParamMaps=grid, evaluator=AccuracyEvaluator(topK=2)
    )


def wrong() -> None:
    NeuralNetClassifier(epochs="3")  # type: ignore[arg-type]
    NeuralNetClassifier(frozenLayers="conv1")  # type: ignore[arg-type]
    NeuralNetRegressor(thresholds=[0.5])  # type: ignore[call-arg]
    NeuralNet().setEpochs(0.5)  # type: ignore[arg-type]
