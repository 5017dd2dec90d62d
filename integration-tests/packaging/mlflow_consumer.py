"""Scores logged models where Cortado is not installed, and prints the results as JSON.

usage: mlflow_consumer.py TABLE_MODEL TEXT_MODEL ROWS WAY...
A way is pyfunc, spark, or cluster, which starts an executor before the jar is known.
"""

import importlib.util
import json
import sys

import mlflow
import pandas as pd
from pyspark.sql import SparkSession

table_uri, text_uri, path, *ways = sys.argv[1:]
assert importlib.util.find_spec("cortado") is None


def score(way: str, uri: str, output: str) -> list[list[float]]:
    if way == "pyfunc":
        cells = mlflow.pyfunc.load_model(uri).predict(pd.read_parquet(f"{path}.pandas"))[output]
        return [list(cell) for cell in cells]
    spark = SparkSession.builder.master("local-cluster[1,1,1024]" if way == "cluster" else "local[1]").getOrCreate()
    rows = spark.read.parquet(path)
    model = mlflow.spark.load_model(uri)
    return [list(row[output]) for row in sorted(model.transform(rows).collect())]


for way in ways:
    results = {"table": score(way, table_uri, "probability"), "text": score(way, text_uri, "embedding")}
    print(f"{way}:", json.dumps(results))
print("package:", sys.modules["cortado"].__file__)
