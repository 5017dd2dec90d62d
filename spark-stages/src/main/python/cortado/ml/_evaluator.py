from pyspark.ml.evaluation import JavaEvaluator
from pyspark.sql import DataFrame

from cortado.ml._settings import Text, Whole, accessors, keywords
from cortado.ml._stage import Stage


@keywords
class AccuracyEvaluator(Stage, JavaEvaluator):
    """Measures any classifier's accuracy in one pass: top-k, by class, with weights and with a label to ignore."""

    _java_name = "cortado.ml.AccuracyEvaluator"

    labelCol: Text = Text()
    getLabelCol, setLabelCol = accessors(labelCol)
    predictionCol: Text = Text()
    getPredictionCol, setPredictionCol = accessors(predictionCol)
    rawPredictionCol: Text = Text()
    getRawPredictionCol, setRawPredictionCol = accessors(rawPredictionCol)
    weightCol: Text = Text()
    getWeightCol, setWeightCol = accessors(weightCol)
    topK: Whole = Whole()
    getTopK, setTopK = accessors(topK)
    ignoreLabel: Whole = Whole()
    getIgnoreLabel, setIgnoreLabel = accessors(ignoreLabel)
    metricName: Text = Text()
    getMetricName, setMetricName = accessors(metricName)
    metricLabel: Whole = Whole()
    getMetricLabel, setMetricLabel = accessors(metricLabel)

    def accuracyByLabel(self, data: DataFrame) -> dict[int, float]:
        """Returns the accuracy on each label that has rows."""
        return dict(self._call("accuracyByLabel", data))
