"""The way to the driver's JVM and back."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from py4j.java_gateway import JavaClass, JavaGateway, JavaObject
from pyspark import SparkContext
from pyspark.ml.common import _java2py
from pyspark.sql import is_remote


def context() -> SparkContext:
    if is_remote():
        raise RuntimeError("Spark Connect is not supported; expected a classic SparkSession")
    if SparkContext._active_spark_context is None:
        raise RuntimeError("there is no SparkSession; start one before using cortado.ml")
    return SparkContext._active_spark_context


def gateway() -> JavaGateway:
    return context()._gateway


def java_class(name: str) -> JavaClass:
    found = getattr(gateway().jvm, name)
    # Py4J takes a name that it cannot find for a package's.
    if not isinstance(found, JavaClass):
        raise RuntimeError(
            f"Spark has no class {name}; start a new Python process, and give its first SparkSession"
            ' .config("spark.jars", cortado.jar_path()), or pass that jar to spark-submit with --jars'
        )
    return found


def plain(value: object) -> object:
    """Turns NumPy's numbers, which Py4J does not know, into Python's."""
    return value.item() if isinstance(value, np.generic) else value


def to_python(value: JavaObject) -> object:
    return _java2py(context(), value)


def java_array(element: str, values: Sequence[object]) -> JavaObject:
    array = gateway().new_array(getattr(gateway().jvm, element), len(values))
    for index, value in enumerate(values):
        array[index] = plain(value)
    return array


def floats(array: JavaObject) -> NDArray[np.float32]:
    """Fetches a `float[]` as bytes, since Py4J would make a call for each element."""
    buffer = java_class("java.nio.ByteBuffer").allocate(4 * len(array))
    buffer.asFloatBuffer().put(array)
    return np.frombuffer(buffer.array(), ">f4").astype(np.float32)
