from pyspark.ml.evaluation import JavaEvaluator
from pyspark.sql import DataFrame

from cortado.ml._params import AccuracyEvaluatorParams
from cortado.ml._settings import keywords
from cortado.ml._stage import Stage, frame


@keywords
class AccuracyEvaluator(Stage, AccuracyEvaluatorParams, JavaEvaluator):
    """Measures any classifier's accuracy in one pass: top-k, by class, with weights and with a label to ignore."""

    _java_name = "cortado.ml.AccuracyEvaluator"

    def accuracyByLabel(self, data: DataFrame) -> dict[int, float]:
        """Returns the accuracy on each label that has rows."""
        return {int(label): share for label, share in self._ask("accuracyByLabel", data=frame(data)).items()}

    def isLargerBetter(self) -> bool:
        return True

    def _evaluate(self, dataset: DataFrame) -> float:
        return float(self._ask("accuracy", data=frame(dataset)))
