"""The way to Java's `Calls`, which is Py4J on classic Spark and gRPC on Spark Connect."""

from typing import Any, Protocol

from pyspark.sql import DataFrame, is_remote

# What keeps a stage alive in the JVM, if it holds more than Params. It never changes, so copies share it.
Handle = Any


class Backend(Protocol):
    """Each function takes a stage's handle or None, a request as JSON, and any rows."""

    POLL_SECONDS: float

    def make(self, held: Handle, request: str, data: DataFrame | None, initial: Handle) -> Handle: ...

    def answer(self, held: Handle, request: str, data: DataFrame | None) -> str: ...

    def transform(self, held: Handle, request: str, data: DataFrame) -> DataFrame: ...


def backend() -> Backend:
    # Each imports packages that the other kind of installation lacks.
    if is_remote():
        from cortado.ml import _connect

        return _connect
    from cortado.ml import _classic

    return _classic
