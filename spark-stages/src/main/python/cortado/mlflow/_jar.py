"""Brings the jar into whichever session loads a logged pipeline."""

from typing import Any

from pyspark.ml import Transformer
from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLWritable, MLWriter
from pyspark.sql import DataFrame, SparkSession

import cortado


class WithJar(Transformer, MLWritable):
    """Stands in a saved pipeline for its first stage. Loading it adds the jar, and gives the stage itself.

    `mlflow.spark.load_model` has no other hook between starting Spark and reading the stages.
    """

    def __init__(self, stage: Transformer) -> None:
        super().__init__()
        self.stage = stage

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.stage.transform(dataset)

    def write(self) -> MLWriter:
        return _Writer(self)

    @staticmethod
    def load(path: str) -> Transformer:
        spark = SparkSession.active()
        _add_jar(spark)
        stage: Transformer = DefaultParamsReader.loadParamsInstance(f"{path}/stage", spark)
        return stage


class _Writer(MLWriter):
    def __init__(self, wrapper: WithJar) -> None:
        super().__init__()
        self.wrapper = wrapper

    def saveImpl(self, path: str) -> None:
        stage = self.wrapper.stage
        if not isinstance(stage, MLWritable):
            raise TypeError(f"the stage {stage.uid} cannot be saved; expected an MLWritable")
        DefaultParamsWriter.saveMetadata(self.wrapper, path, self.sparkSession)
        stage.write().session(self.sparkSession).save(f"{path}/stage")


def _add_jar(spark: SparkSession) -> None:
    """Does what `--jars` does. `ADD JAR` would reach only this thread, and not the one that reads tasks' results."""
    jvm: Any = spark._jvm
    loader = jvm.Thread.currentThread().getContextClassLoader()
    if loader.getResource("cortado/ml/NetModel.class") is not None:
        return
    # All of the driver's threads inherit the outermost of Spark's loaders.
    sparks = jvm.Class.forName("org.apache.spark.util.MutableURLClassLoader")
    while sparks.isInstance(loader.getParent()):
        loader = loader.getParent()
    if not sparks.isInstance(loader):
        raise RuntimeError(f"this Spark takes no jar once it runs; start it with {cortado.jar_path()} in spark.jars")
    jar = jvm.java.io.File(cortado.jar_path()).toURI()
    loader.addURL(jar.toURL())
    spark.sparkContext._jsc.addJar(jar.toString())
