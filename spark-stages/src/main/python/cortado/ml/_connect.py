"""Reaches a Spark Connect server through the three ML operators that Cortado's jar registers there."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast
from weakref import WeakSet

import pyspark
from pyspark.errors import PySparkException
from pyspark.ml.param import Param, Params
from pyspark.ml.wrapper import JavaEstimator, JavaModel, JavaParams, JavaTransformer
from pyspark.sql import DataFrame
from pyspark.sql.connect.session import SparkSession
from pyspark.util import VersionUtils

POLL_SECONDS = 1.0

_recent_enough: WeakSet[SparkSession] = WeakSet()


class CachedStage(JavaModel):
    """A stage in the server's cache. Its transform attaches it to the rows, for the operator that reads them."""

    session: SparkSession

    def __del__(self) -> None:
        """PySpark's frees a model only on a thread with an active session, which a CrossValidator's lack."""
        try:
            if not self.session.is_stopped:
                self.session.client._delete_ml_cache([str(self._java_obj)])
        except Exception:
            # The server frees it when the session ends.
            pass


class Operator(JavaParams):
    request: Param[str] = Param(Params._dummy(), "request", "the call, as JSON")

    def __init__(self, request: str) -> None:
        super().__init__(f"cortado.ml.internal.python.{type(self).__name__}")
        self._set(request=request)


class ConnectEstimator(Operator, JavaEstimator[CachedStage]):
    def _create_model(self, java_model: Any) -> CachedStage:  # noqa: ANN401
        return CachedStage(java_model)


class ConnectTransformer(Operator, JavaTransformer):
    pass


def make(held: CachedStage | None, request: str, data: DataFrame | None, initial: CachedStage | None) -> CachedStage:
    rows = _carrying(data, held, initial)
    with _naming_a_missing_jar():
        # `_fit` is not traced by MLflow's autologging, which has the user's own call already.
        made = ConnectEstimator(request)._fit(rows)
    made.session = _session(rows)
    return made


def answer(held: CachedStage | None, request: str, data: DataFrame | None) -> str:
    with _naming_a_missing_jar():
        return str(ConnectTransformer(request)._transform(_carrying(data, held)).collect()[0][0])


def transform(held: CachedStage | None, request: str, data: DataFrame) -> DataFrame:
    return ConnectTransformer(request)._transform(_carrying(data, held))


def _carrying(data: DataFrame | None, *handles: CachedStage | None) -> DataFrame:
    stages = [stage for stage in handles if stage is not None]
    if data is None:
        own = [stage.session for stage in stages if isinstance(stage, CachedStage)]
        data = (own[0] if own else SparkSession.active()).range(0)
    session = _session(data)
    for stage in stages:
        if not isinstance(stage, CachedStage) or stage.session.session_id != session.session_id:
            raise RuntimeError("this stage belongs to another session; save it there, and load it in this one")
        data = stage._transform(data)
    return data


def _session(data: DataFrame) -> SparkSession:
    session = cast(SparkSession, data.sparkSession)
    if session not in _recent_enough:
        for side, version in ("client", pyspark.__version__), ("server", session.version):
            if VersionUtils.majorMinorVersion(version) < (4, 1):
                raise RuntimeError(f"Spark Connect's {side} is {version}; Cortado needs 4.1 or later on both sides")
        _recent_enough.add(session)
    return session


@contextmanager
def _naming_a_missing_jar() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        if "Unsupported ML operator, found cortado." in str(error):
            raise RuntimeError(
                "the Spark Connect server lacks Cortado's jar; start it with --jars and a copy of cortado.jar_path()"
            ) from None
        raise
