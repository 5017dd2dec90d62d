"""Reaches the driver's JVM through Py4J."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from py4j.java_gateway import JavaClass, JavaGateway, JavaObject
from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.ml import PipelineModel
from pyspark.sql import DataFrame, SparkSession

POLL_SECONDS = 0.2


@contextmanager
def _naming_the_cause() -> Iterator[None]:
    """PySpark converts only a few of Java's exceptions, and leaves the rest as Py4J's."""
    try:
        yield
    except Py4JJavaError as error:
        # A failed job's message goes on with the task's stack trace.
        raise RuntimeError(error.java_exception.toString().split("\n\tat ")[0]) from error


def stage(held: JavaObject | None, request: str) -> JavaObject:
    return _calls().stage(_own(held), request)


@_naming_the_cause()
def make(held: JavaObject | None, request: str, data: DataFrame | None, initial: JavaObject | None) -> JavaObject:
    return _calls().make(_own(held), request, _frame(data), _own(initial))


@_naming_the_cause()
def answer(held: JavaObject | None, request: str, data: DataFrame | None) -> str:
    return str(_calls().answer(_own(held), request, _frame(data)))


def transform(held: JavaObject | None, request: str, data: DataFrame) -> DataFrame:
    return DataFrame(_calls().transform(_own(held), request, data._jdf), data.sparkSession)


def register_pipeline(spark: SparkSession, name: str, pipeline: PipelineModel, output_cols: Sequence[str]) -> None:
    gateway: JavaGateway = spark.sparkContext._gateway
    columns = gateway.new_array(java_class("java.lang.String"), len(output_cols))
    for index, column in enumerate(output_cols):
        columns[index] = column
    java_class("cortado.ml.SqlFunctions").register(spark._jsparkSession, name, pipeline._to_java(), columns)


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
