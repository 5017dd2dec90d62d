"""Hugging Face models in PySpark, with the tokenizer's native library loaded from the jar."""

from pathlib import Path

import numpy as np
import pytest
import tiny_bert
from cortado.ml import NeuralNetClassifier, NeuralNetEmbedder, NeuralNetEmbeddingModel
from frames import column
from pyspark.ml import Pipeline, PipelineModel
from pyspark.sql import DataFrame, SparkSession

pytestmark = pytest.mark.both


@pytest.fixture(scope="module")
def texts(spark: SparkSession) -> DataFrame:
    rows = spark.range(0, 40, 1, 2).selectExpr("id", "if(id % 2 = 0, 'lost', 'late') as intent")
    return rows.selectExpr("*", "concat(repeat('my ', int(id % 5)), 'card is ', intent) as text")


def test_an_embedder_is_tuned_saved_and_loaded(texts: DataFrame, tmp_path: Path) -> None:
    base = tiny_bert.write(tmp_path / "base")
    embedder = NeuralNetEmbedder(baseModel=base, textPairCol="intent", maxTokens=8)
    given = embedder.pretrained()
    before = column(given.transform(texts), "embedding")
    assert (before.shape, given.truncatedTexts) == ((40, given.embeddingSize), 8)

    fitted = Pipeline(stages=[embedder]).fit(texts)
    fitted.save(f"{tmp_path}/saved")
    model = PipelineModel.load(f"{tmp_path}/saved").stages[0]
    assert isinstance(model, NeuralNetEmbeddingModel)
    assert model.baseModelOrigin == base
    after = column(model.transform(texts), "embedding")
    assert np.array_equal(after, column(fitted.transform(texts), "embedding"))
    assert not np.allclose(after, before)


def test_a_classifier_predicts_one_text_and_is_written_back(texts: DataFrame, tmp_path: Path) -> None:
    base = tiny_bert.write(tmp_path / "base")
    model = NeuralNetClassifier(baseModel=base, featuresCol="text", labelCol="intent", learningRate=0.01).fit(texts)
    assert (model.predict("my card is late"), model.predict("my card is lost")) == (0, 1)
    with pytest.raises(TypeError, match="predict got NoneType; expected"):
        model.predict(None)  # type: ignore[arg-type]
    model.saveHuggingFace(tmp_path / "tuned")
    again = NeuralNetClassifier(baseModel=tmp_path / "tuned", featuresCol="text").pretrained()
    assert again.transform(texts).filter("predictedLabel = intent").count() == 40
