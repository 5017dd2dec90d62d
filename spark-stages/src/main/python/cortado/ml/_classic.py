"""Reaches the driver's JVM through Py4J."""

from py4j.java_gateway import JavaClass, JavaObject
from pyspark import SparkContext
from pyspark.sql import DataFrame

POLL_SECONDS = 0.2


def stage(held: JavaObject | None, request: str) -> JavaObject:
    return _calls().stage(_own(held), request)


def make(held: JavaObject | None, request: str, data: DataFrame | None, initial: JavaObject | None) -> JavaObject:
    return _calls().make(_own(held), request, _frame(data), _own(initial))


def answer(held: JavaObject | None, request: str, data: DataFrame | None) -> str:
    return str(_calls().answer(_own(held), request, _frame(data)))


def transform(held: JavaObject | None, request: str, data: DataFrame) -> DataFrame:
    return DataFrame(_calls().transform(_own(held), request, data._jdf), data.sparkSession)


def java_class(name: str) -> JavaClass:
    context = SparkContext._active_spark_context
    if context is None:
        raise RuntimeError("there is no SparkSession; start one before using a stage of cortado.ml")
    found = getattr(context._jvm, name)
    # Py4J takes a name that it cannot find for a package's.
    if not isinstance(found, JavaClass):
        raise RuntimeError(
            f"Spark has no class {name}; start a new Python process, and give its first SparkSession"
            ' .config("spark.jars", cortado.jar_path()), or pass that jar to spark-submit with --jars'
        )
    return found


def _calls() -> JavaClass:
    return java_class("cortado.ml.internal.python.Calls")


def _frame(data: DataFrame | None) -> JavaObject:
    return java_class("org.apache.spark.sql.SparkSession").active().emptyDataFrame() if data is None else data._jdf


def _own(held: object) -> JavaObject | None:
    if held is not None and not isinstance(held, JavaObject):
        raise RuntimeError("this stage belongs to a Spark Connect session; save it there, and load it in this one")
    return held
