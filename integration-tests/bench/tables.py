"""Cortado with no settings beside boosted trees with none, on real tables.

Each table is split 75/25 with a fixed seed. The error is 1 - AUC for two classes, log loss for more,
and RMSE for a regression. It is computed here, from the file that `cortado predict` writes.
Needs pandas, scikit-learn, lightgbm and xgboost, and for --all also catboost and pyspark.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.model_selection import train_test_split

LAUNCHER = Path(__file__).resolve().parents[2] / "cortado"


@dataclass(frozen=True)
class Table:
    train: pd.DataFrame
    test: pd.DataFrame
    label: str
    task: str

    @property
    def classify(self) -> bool:
        return self.task == "classify"

    @property
    def categories(self) -> list[str]:
        return list(self.train.drop(columns=self.label).select_dtypes("category").columns)

    def error(self, predicted: NDArray[np.float64]) -> float:
        truth = self.test[self.label]
        if predicted.ndim == 1:
            return float(metrics.root_mean_squared_error(truth, predicted))
        if predicted.shape[1] == 2:
            return 1 - float(metrics.roc_auc_score(truth.cat.codes, predicted[:, 1]))
        return float(metrics.log_loss(truth.cat.codes, predicted / predicted.sum(axis=1, keepdims=True)))


def split(folder: Path, name: str, spec: dict[str, Any]) -> Table:
    table = pd.read_csv(folder / f"{name}.csv", names=spec.get("columns"), skipinitialspace=True)
    table = table.drop(columns=spec.get("drop", []))
    if spec["task"] == "classify":
        table[spec["label"]] = "c" + table[spec["label"]].astype("category").cat.codes.astype(str).str.zfill(3)
    text = table.select_dtypes(exclude="number").columns
    table[text] = table[text].astype(str).astype("category")
    train, test = train_test_split(table, test_size=0.25, random_state=0)
    return Table(train, test, spec["label"], spec["task"])


def estimator_error(table: Table, model: BaseEstimator) -> float:
    labels = table.train[table.label]
    model.fit(table.train.drop(columns=table.label), labels.cat.codes if table.classify else labels)
    predict = model.predict_proba if table.classify else model.predict
    return table.error(predict(table.test.drop(columns=table.label)))


def rivals(table: Table) -> dict[str, float]:
    """Returns the errors of the two libraries that the ratio is taken against."""
    light = lightgbm.LGBMClassifier if table.classify else lightgbm.LGBMRegressor
    extreme = xgboost.XGBClassifier if table.classify else xgboost.XGBRegressor
    return {
        "lightgbm": estimator_error(table, light(verbose=-1, n_jobs=1)),
        "xgboost": estimator_error(table, extreme(enable_categorical=True, n_jobs=1)),
    }


def catboost_error(table: Table) -> float:
    import catboost

    kind = catboost.CatBoostClassifier if table.classify else catboost.CatBoostRegressor
    return estimator_error(table, kind(cat_features=table.categories, verbose=0, allow_writing_files=False))


def mllib_error(table: Table) -> float:
    """Returns NaN for more than two classes, which MLlib's GBT does not take."""
    from pyspark.ml import Pipeline, classification, feature, regression
    from pyspark.sql import DataFrame, SparkSession

    if table.classify and len(table.train[table.label].cat.categories) > 2:
        return float("nan")
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    numbers = table.train.select_dtypes("number").median()

    def frame(rows: pd.DataFrame) -> DataFrame:
        labels = rows[table.label].cat.codes if table.classify else rows[table.label]
        filled = rows.fillna(numbers).assign(**{table.label: labels.astype(float)})
        return spark.createDataFrame(filled.to_dict("records"))

    indexed = [f"{column} index" for column in table.categories]
    stages: list[Any] = [
        feature.StringIndexer(inputCol=column, outputCol=index, handleInvalid="keep")
        for column, index in zip(table.categories, indexed, strict=True)
    ]
    inputs = [column for column in numbers.index if column != table.label] + indexed
    kind = classification.GBTClassifier if table.classify else regression.GBTRegressor
    # It refuses a column with more categories than bins.
    bins = max([32] + [table.train[column].nunique() + 1 for column in table.categories])
    stages.append(feature.VectorAssembler(inputCols=inputs, outputCol="features"))
    stages.append(kind(labelCol=table.label, maxBins=bins))
    scored = Pipeline(stages=stages).fit(frame(table.train)).transform(frame(table.test))
    column = "probability" if table.classify else "prediction"
    return table.error(np.array([row[0] for row in scored.select(column).collect()]))


def cortado(table: Table) -> tuple[float, float]:
    """Returns the error, and the seconds that `cortado train` took."""
    with tempfile.TemporaryDirectory() as scratch:
        train, test, model, out = (f"{scratch}/{name}" for name in ("train.csv", "test.csv", "model", "out.csv"))
        table.train.to_csv(train, index=False)
        table.test.drop(columns=table.label).assign(row=range(len(table.test))).to_csv(test, index=False)
        start = time.monotonic()
        run("train", "--data", train, "--label", table.label, "--task", table.task, "--out", model)
        seconds = time.monotonic() - start
        run("predict", "--model", model, "--data", test, "--out", out)
        scored = pd.read_csv(out).sort_values("row")
    if not table.classify:
        return table.error(scored["prediction"].to_numpy()), seconds
    columns = [f"probability_{name}" for name in table.test[table.label].cat.categories]
    return table.error(scored[columns].to_numpy()), seconds


def run(*arguments: str) -> None:
    done = subprocess.run([LAUNCHER, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds tables.json and each table's NAME.csv")
    parser.add_argument("names", nargs="*", help="the tables to run; all by default")
    parser.add_argument("--all", action="store_true", help="also run CatBoost and MLlib's GBT")
    options = parser.parse_args()
    specs = json.loads((options.folder / "tables.json").read_text())
    ratios = []
    for name in options.names or specs:
        table = split(options.folder, name, specs[name])
        peers = rivals(table)
        ours, seconds = cortado(table)
        ratios.append(ours / min(peers.values()))
        if options.all:
            peers |= {"catboost": catboost_error(table), "mllib": mllib_error(table)}
        figures = " ".join(f"{peer} {error:.4g}" for peer, error in peers.items())
        print(f"{name}: cortado {ours:.4g} in {seconds:.0f} s; {figures}; ratio {ratios[-1]:.3f}", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"error over the better of LightGBM and XGBoost: geometric mean {mean:.3f}, worst {max(ratios):.3f}")


if __name__ == "__main__":
    main()
