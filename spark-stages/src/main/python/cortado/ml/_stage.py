"""Keeps a Python stage and its Java twin in step."""

from typing import Any, ClassVar, Self

from py4j.java_gateway import JavaObject
from pyspark.ml.util import JavaMLReadable, JavaMLReader, JavaMLWritable
from pyspark.ml.wrapper import JavaParams

from cortado.ml._jvm import java_class, to_python


class Reader(JavaMLReader[Any]):
    @classmethod
    def _load_java_obj(cls, clazz: "type[Stage]") -> JavaObject:  # type: ignore[override]
        return java_class(clazz._java_name)


class Stage(JavaParams, JavaMLWritable, JavaMLReadable[Any]):
    _java_name: ClassVar[str]

    def __init__(self, **params: object) -> None:
        super().__init__()
        self._java_obj = java_class(self._java_name)(self.uid)
        self._transfer_params_from_java()
        self.setParams(**params)

    def setParams(self, **params: object) -> Self:
        """Sets Params by name. None clears one."""
        for name in params:
            if not self.hasParam(name):
                raise TypeError(f'{type(self).__name__} has no Param "{name}"; explainParams() lists them')
        return self._set(**params)

    @classmethod
    def read(cls) -> JavaMLReader[Self]:
        return Reader(cls)

    @classmethod
    def load(cls, path: str) -> Self:
        return cls.read().load(path)

    @classmethod
    def _from_java(cls, java_stage: JavaObject) -> Self:  # type: ignore[override]
        stage = cls()
        stage._java_obj = java_stage
        stage._resetUid(java_stage.uid())
        stage._transfer_params_from_java()
        return stage

    def _set(self, **params: object) -> Self:
        for name in [name for name, value in params.items() if value is None]:
            self.clear(self.getParam(name))
            del params[name]
        return super()._set(**params)

    def _transfer_params_from_java(self) -> None:
        assert self._java_obj is not None
        for param in self.params:
            twin = self._java_obj.getParam(param.name)
            param.doc = twin.doc()
            if self._java_obj.hasDefault(twin):
                self._setDefault(**{param.name: to_python(self._java_obj.getDefault(twin).get())})
            if self._java_obj.isSet(twin):
                self._set(**{param.name: to_python(self._java_obj.getOrDefault(twin))})

    def _transfer_params_to_java(self) -> None:
        """Java has the defaults already."""
        assert self._java_obj is not None
        for param, value in self._paramMap.items():
            self._java_obj.set(self._make_java_param_pair(param, value))

    def _call(self, method: str, *arguments: object) -> JavaObject:
        """Calls Java with the Params as they are now."""
        self._transfer_params_to_java()
        return self._call_java(method, *arguments)

    def _change(self, method: str, *arguments: object) -> Self:
        """Calls a Java method that may set Params."""
        self._call(method, *arguments)
        self._transfer_params_from_java()
        return self
