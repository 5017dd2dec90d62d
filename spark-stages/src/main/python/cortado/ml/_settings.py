"""Declares a Param, its keyword argument and its accessors in a way that type checkers can follow."""

import inspect
import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, dataclass_transform

from pyspark.ml.param import Param, Params, TypeConverters

from cortado.ml._builder import Blob, NetBuilder

T = TypeVar("T")
V = TypeVar("V")
S = TypeVar("S", bound=Params)

_NET_FILE = re.compile(r"[^{\n]*\.(prototxt|onnx)")


class Setting(Param[T], Generic[T, V]):
    """A Param that takes a V and holds a T. Its name is its attribute's."""

    convert: Callable[[Any], T]

    def __init__(self, doc: str, default: T | None = None) -> None:
        super().__init__(Params._dummy(), "", doc, self.convert)
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    if TYPE_CHECKING:
        # This gives the keyword argument its type.
        def __set__(self, stage: Params, value: V | None) -> None: ...


class Text(Setting[str, str]):
    convert = staticmethod(TypeConverters.toString)


class Location(Setting[str, str | os.PathLike[str]]):
    @staticmethod
    def convert(value: object) -> str:
        return TypeConverters.toString(os.fspath(value) if isinstance(value, os.PathLike) else value)


class Net(Setting[str, str | NetBuilder]):
    @staticmethod
    def convert(value: object) -> str:
        if isinstance(value, Blob):
            raise TypeError("got a Blob; expected the NetBuilder that it belongs to")
        if isinstance(value, os.PathLike) or (isinstance(value, str) and _NET_FILE.fullmatch(value)):
            raise TypeError("got a path; expected prototxt text or a NetBuilder, or the path in netFile")
        return value.toPrototxt() if isinstance(value, NetBuilder) else TypeConverters.toString(value)


class Flag(Setting[bool, bool]):
    convert = staticmethod(TypeConverters.toBoolean)


class Whole(Setting[int, int]):
    convert = staticmethod(TypeConverters.toInt)


class Real(Setting[float, float]):
    convert = staticmethod(TypeConverters.toFloat)


class Texts(Setting[list[str], list[str] | tuple[str, ...]]):
    convert = staticmethod(TypeConverters.toListString)


class Wholes(Setting[list[int], Sequence[int]]):
    convert = staticmethod(TypeConverters.toListInt)


class Reals(Setting[list[float], Sequence[float]]):
    convert = staticmethod(TypeConverters.toListFloat)


if TYPE_CHECKING:

    class Getter(Generic[T]):
        def __get__(self, stage: Params, owner: type) -> Callable[[], T]: ...

    class Setter(Generic[V]):
        def __get__(self, stage: S, owner: type) -> Callable[[V], S]: ...


def accessors(setting: Setting[T, V]) -> "tuple[Getter[T], Setter[V]]":
    """Returns the methods `getX` and `setX` of a Param."""

    def get(self: Params) -> object:
        """Returns the Param's value, or else its default, or else None."""
        return self.getOrDefault(setting.name) if self.isDefined(setting.name) else None

    def put(self: S, value: V) -> S:
        """Sets the Param, and returns the stage."""
        return self._set(**{setting.name: value})

    return cast("tuple[Getter[T], Setter[V]]", (get, put))


def optional_accessors(setting: Setting[T, V]) -> "tuple[Getter[T | None], Setter[V]]":
    """Likewise for a Param without a default."""
    return cast("tuple[Getter[T | None], Setter[V]]", accessors(setting))


@dataclass_transform(kw_only_default=True, eq_default=False)
def keywords(stage: type[S]) -> type[S]:
    """Shows a class's Settings as its constructor's keyword arguments, to type checkers and to `help`."""
    names = [name for name in dir(stage) if isinstance(getattr(stage, name), Setting)]
    arguments = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
    stage.__signature__ = inspect.Signature(arguments)  # type: ignore[attr-defined]
    return stage
