"""A stage keeps its Params in Python, and sends them with each call to the JVM."""

import json
import os
from difflib import get_close_matches
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from pyspark.ml.param import Param, Params
from pyspark.ml.util import JavaMLReadable, JavaMLWritable, MLReader, MLWriter
from pyspark.ml.wrapper import JavaParams, JavaTransformer
from pyspark.sql import DataFrame, SparkSession, is_remote

from cortado.ml._backend import Handle, backend
from cortado.ml._settings import Setting

S = TypeVar("S", bound="Stage")


class Stage(JavaParams, JavaMLWritable, JavaMLReadable[Any]):
    """`_java_obj` is its `Handle`, or None. The Java base classes let classic PySpark save pipelines as Java does."""

    _java_name: ClassVar[str]

    def __init__(self, **params: object) -> None:
        super().__init__()
        for param in self.params:
            if isinstance(param, Setting) and param.default is not None:
                self._setDefault(**{param.name: param.default})
        self.setParams(**params)

    def __del__(self) -> None:
        """PySpark's would free the handle that copies share. It frees itself."""

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self.copy()

    def __getstate__(self) -> object:
        if self._java_obj is not None:
            raise TypeError(
                f"a {type(self).__name__} cannot be pickled or used inside a UDF, since its net is in the JVM;"
                " use save, transform, or cortado.sql.register"
            )
        return super().__getstate__()

    def setParams(self, **params: object) -> Self:
        """Sets Params by name. None clears one."""
        for name in params:
            if not self.hasParam(name):
                similar = get_close_matches(name, [param.name for param in self.params], 1)
                hint = f', and one is "{similar[0]}"' if similar else ""
                raise TypeError(f'{type(self).__name__} has no Param "{name}"; explainParams() lists them{hint}')
        return self._set(**params)

    def clear(self, param: Param[Any]) -> None:
        Params.clear(self, param)

    def copy(self, extra: dict[Param[Any], Any] | None = None) -> Self:
        return Params.copy(self, extra)

    def write(self) -> MLWriter:  # type: ignore[override]
        return Writer(self)

    @classmethod
    def read(cls) -> MLReader[Self]:  # type: ignore[override]
        return Reader(cls)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        return cls.read().load(os.fspath(path))

    def _set(self, **params: object) -> Self:
        for name in [name for name, value in params.items() if value is None]:
            self.clear(self.getParam(name))
            del params[name]
        return super()._set(**{name: _plain(value) for name, value in params.items()})

    def _request(self, method: str, *arguments: object, with_params: bool = True) -> str:
        sends = with_params and self.params
        params = {param.name: value for param, value in self._paramMap.items()} if sends else None
        fields = {"type": self._java_name, "uid": self.uid, "params": params, "method": method, "args": arguments}
        return json.dumps(fields)

    def _ask(self, method: str, *arguments: object, data: DataFrame | None = None) -> Any:  # noqa: ANN401
        """Runs a method of Java's `Calls.answer`, with the Params as they are now."""
        return json.loads(backend().answer(self._java_obj, self._request(method, *arguments), data))

    def _make(self, method: str, *arguments: object, data: DataFrame | None = None, initial: Handle = None) -> Handle:
        """Runs a method of Java's `Calls.make`."""
        return backend().make(self._java_obj, self._request(method, *arguments), data, initial)

    @classmethod
    def _from_java(cls, java_stage: Handle) -> Self:  # type: ignore[override]
        stage = cls()
        stage._java_obj = java_stage
        stage._transfer_params_from_java()
        return stage

    def _transfer_params_from_java(self) -> None:
        held = json.loads(backend().answer(self._java_obj, self._request("params", with_params=False), None))
        self._resetUid(held["uid"])
        if self.params:
            self._setDefault(**held["defaults"])._set(**held["set"])

    def _to_java(self) -> Handle:
        if is_remote():
            raise RuntimeError("a Spark Connect client has no Java objects; save the stage, and load it in the JVM")
        from cortado.ml import _classic

        return _classic.stage(self._java_obj, self._request("stage"))

    def _make_java_param_pair(self, param: Param[Any], value: object) -> Handle:
        twin = self.copy({param: value})._to_java()
        java_param = twin.getParam(param.name)
        return java_param.w(twin.getOrDefault(java_param))


class TransformerStage(Stage, JavaTransformer):
    def _transform(self, dataset: DataFrame) -> DataFrame:
        return backend().transform(self._java_obj, self._request("transform"), frame(dataset))


class Writer(MLWriter):
    def __init__(self, stage: Stage) -> None:
        super().__init__()
        self.stage = stage.copy()

    def save(self, path: str | os.PathLike[str]) -> None:
        self.stage._ask("save", os.fspath(path), self.shouldOverwrite, data=_of_session(self._sparkSession))


class Reader(MLReader[S]):
    def __init__(self, kind: type[S]) -> None:
        super().__init__()
        self.kind = kind

    def load(self, path: str | os.PathLike[str]) -> S:
        return self.kind._from_java(self.kind()._make("load", os.fspath(path), data=_of_session(self._sparkSession)))


def frame(data: DataFrame) -> DataFrame:
    """Refuses anything else, since a call without rows would get an empty frame."""
    if not isinstance(data, DataFrame):
        raise TypeError(f"the data is a {type(data).__module__}.{type(data).__name__}; expected a Spark DataFrame")
    return data


def _plain(value: object) -> object:
    """Of NumPy's numbers, PySpark takes only those of 64 bits."""
    if isinstance(value, list | tuple):
        return [_plain(element) for element in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def _of_session(session: SparkSession | None) -> DataFrame | None:
    return None if session is None else session.range(0)
