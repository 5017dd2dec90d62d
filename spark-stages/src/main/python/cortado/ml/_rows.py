"""One row for `predict`, as the JSON that Java's `PythonValues.cell` reads."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
from pyspark.ml.linalg import SparseVector, Vector
from pyspark.sql import Row

RawRow = Row | Mapping[str, object]
Features = Vector | RawRow | str | bytes | bytearray


def encode_row(row: RawRow, columns: Sequence[str]) -> object:
    """Gives just those columns, in their order. As in Spark, their letter case is ignored."""
    given = row.asDict() if isinstance(row, Row) else row
    names = {str(name).lower(): name for name in given}
    for column in columns:
        if column.lower() not in names:
            raise ValueError(f'there is no column "{column}"; expected one of {list(given)}')
    cells = [given[column if column in given else names[column.lower()]] for column in columns]
    return _typed("row", encode_cell(cells))


def encode_cell(value: object) -> object:
    match value:
        case np.generic():
            return encode_cell(value.item())
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple() | np.ndarray():
            return [encode_cell(element) for element in value]
        case SparseVector():
            return _typed("sparse", [value.size, value.indices.tolist(), value.values.tolist()])
        case Vector():
            return _typed("dense", value.toArray().tolist())
        case bytes() | bytearray():
            return _typed("bytes", b64encode(value).decode())
        case Decimal():
            return _typed("decimal", str(value))
        case datetime(tzinfo=None):
            return _typed("localTime", value.isoformat())
        case datetime():
            return _typed("instant", value.astimezone(UTC).isoformat())
        case date():
            return _typed("date", value.isoformat())
    raise TypeError(f"a cell is a {type(value).__name__}; expected a number, text, date, time, list or Vector")


def _typed(kind: str, value: object) -> object:
    return {"type": kind, "value": value}
