"""Carries rows between pandas, where MLflow has them, and Spark."""

from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
from mlflow.types.schema import AnyType, Array, ColSpec, DataType, Schema
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.linalg import Vector, VectorUDT
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

_TIMES = T.DateType | T.TimestampType | T.TimestampNTZType
_SCALARS: dict[type[T.DataType], DataType] = {
    T.BooleanType: DataType.boolean,
    T.LongType: DataType.long,
    T.DoubleType: DataType.double,
    T.StringType: DataType.string,
    T.BinaryType: DataType.binary,
    T.DateType: DataType.datetime,
    T.TimestampType: DataType.datetime,
}


@dataclass(frozen=True)
class SparkTypes:
    """The types that a model's columns had in Spark, which pandas and JSON do not keep."""

    schema: T.StructType
    time_zone: str

    def to_spark(self, spark: SparkSession, rows: pd.DataFrame) -> DataFrame:
        """A missing value, also a NaN, becomes null. A column without a known type keeps the one that Arrow finds."""
        types = {field.name: field.dataType for field in self.schema.toNullable()}
        arrays, columns = {}, []
        for label, values in rows.items():
            name = str(label)
            if values.dtype == object and any(isinstance(value, Vector) for value in values):
                values = values.map(lambda vector: vector.toArray(), na_action="ignore")
                types.setdefault(name, VectorUDT())
            array, column, wanted = pa.array(values, from_pandas=True), column_named(name), types.get(name)
            if pa.types.is_dictionary(array.type):
                array = array.dictionary_decode()
            # As text, a time without a zone is out of reach of the zone of the session that serves.
            if pa.types.is_timestamp(array.type) and array.type.tz is None and isinstance(wanted, _TIMES):
                array = array.cast(pa.string())
                if isinstance(wanted, T.TimestampType):
                    column = F.concat(column, F.lit(f" {self.time_zone}"))
            arrays[name] = array
            columns.append(_cast(column, wanted).alias(name))
        return spark.createDataFrame(pa.table(arrays)).select(columns)


def column_named(name: str) -> Column:
    return F.col("`" + name.replace("`", "``") + "`")


def without_vectors(rows: DataFrame) -> DataFrame:
    """Gives each column a type that MLflow knows, and that takes whatever pandas makes of such values."""
    return rows.select([_widened(field).alias(field.name) for field in rows.schema])


def mlflow_schema(rows: DataFrame) -> Schema:
    """Every column is optional, since MLflow would refuse a missing value in any other."""
    fields = without_vectors(rows).schema
    return Schema([ColSpec(_mlflow_type(field.dataType), field.name, required=False) for field in fields])


def _mlflow_type(kind: T.DataType) -> DataType | Array | AnyType:
    if isinstance(kind, T.ArrayType):
        return Array(_mlflow_type(kind.elementType))
    return _SCALARS.get(type(kind), AnyType())


def _cast(column: Column, wanted: T.DataType | None) -> Column:
    if isinstance(wanted, VectorUDT):
        return F.when(column.isNotNull(), array_to_vector(column.cast("array<double>")))
    return column if wanted is None else column.cast(wanted)


def _widened(field: T.StructField) -> Column:
    column = column_named(field.name)
    match field.dataType:
        case VectorUDT():
            return F.when(column.isNotNull(), vector_to_array(column))
        case T.IntegralType():
            return column.cast("long")
        case T.NumericType():
            return column.cast("double")
        case T.ArrayType(elementType=T.IntegralType()):
            return column.cast("array<long>")
        case T.ArrayType(elementType=T.NumericType()):
            return column.cast("array<double>")
        case T.TimestampNTZType():
            return column.cast("timestamp")
        case T.NullType():
            raise ValueError(f'the example has only nulls in "{field.name}"; expected a value, which tells its type')
    return column
