"""Cortado's stages for PySpark. Each stands for the Java class of the same name.

PySpark finds the class of a saved stage by its Java name, so this package has the name of the Java one.
"""

from cortado.ml._builder import Blob, Kernel, NetBuilder
from cortado.ml._classification import NeuralNetClassificationModel, NeuralNetClassifier
from cortado.ml._embedding import NeuralNetEmbedder, NeuralNetEmbeddingModel
from cortado.ml._evaluator import AccuracyEvaluator
from cortado.ml._net import NeuralNet, NeuralNetModel
from cortado.ml._regression import NeuralNetRegressionModel, NeuralNetRegressor
from cortado.ml._results import Evaluation, TrainingProgress, TrainingSummary

__all__ = [
    "AccuracyEvaluator",
    "Blob",
    "Evaluation",
    "Kernel",
    "NetBuilder",
    "NeuralNet",
    "NeuralNetClassificationModel",
    "NeuralNetClassifier",
    "NeuralNetEmbedder",
    "NeuralNetEmbeddingModel",
    "NeuralNetModel",
    "NeuralNetRegressionModel",
    "NeuralNetRegressor",
    "TrainingProgress",
    "TrainingSummary",
]
