"""Times whole Spark jobs, from texts or JPEG files to results, in turn with what a user would write instead.

FOLDER has banking77-train.csv and banking77-test.csv. It needs PySpark, pandas, PyArrow, psutil, torchvision,
sentence-transformers and scikit-learn, and for bf16 and int8 what compare.py needs. Run
`mvn package` first.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
STAGES = HERE.parents[1] / "spark-stages"
sys.path.append(str(STAGES / "src/main/python"))

import numpy as np  # noqa: E402
import peer_pipelines as peers  # noqa: E402
import psutil  # noqa: E402
import torch  # noqa: E402
from cortado.ml import NeuralNetClassifier, NeuralNetEmbedder  # noqa: E402
from peer_banking77 import read  # noqa: E402
from pyspark.ml.functions import predict_batch_udf  # noqa: E402
from pyspark.sql import DataFrame, SparkSession  # noqa: E402
from pyspark.sql.types import ArrayType, FloatType  # noqa: E402

OURS = "Cortado"
UDF = "predict_batch_udf"


def cpu_seconds() -> float:
    """Of this process, the JVM and Spark's Python workers together."""
    own = psutil.Process()
    return float(sum(sum(process.cpu_times()[:4]) for process in [own, *own.children(recursive=True)]))


def cached(spark: SparkSession, rows: list[tuple[object, ...]], schema: str) -> DataFrame:
    """Gives each core an equal partition."""
    frame = spark.createDataFrame(rows, schema).repartition(spark.sparkContext.defaultParallelism).cache()
    frame.count()
    return frame


def run(frame: DataFrame) -> None:
    frame.write.format("noop").mode("overwrite").save()


def column(frame: DataFrame, name: str) -> peers.Floats:
    cells = (row[0] for row in frame.select(name).collect())
    return np.array([cell if isinstance(cell, list) else cell.toArray() for cell in cells], np.float32)


def report(work: str, amount: int, unit: str, seconds: dict[str, list[float]]) -> None:
    print(f"{work}: {OURS} {amount / statistics.median(seconds[OURS]):.4g} {unit}/s")
    for name, laps in seconds.items():
        if name != OURS:
            ratios = sorted(lap / ours for lap, ours in zip(laps, seconds[OURS], strict=True))
            print(
                f"  {name} {amount / statistics.median(laps):.4g} {unit}/s,"
                f" ratio {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})",
                flush=True,
            )


def race(contestants: dict[str, Callable[[], object]], args: argparse.Namespace) -> dict[str, list[float]]:
    """The caller has warmed them up, by checking their results."""
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(args.rounds):
        for name, lap in contestants.items():
            start = args.clock()
            lap()
            seconds[name].append(args.clock() - start)
    return seconds


def embed(spark: SparkSession, args: argparse.Namespace) -> None:
    frame = cached(spark, [(text,) for text, _ in read(args.folder / "banking77-test.csv")], "text string")
    texts = [row.text for row in frame.collect()]  # In the partitions' order, as the jobs' results are.
    embedder = NeuralNetEmbedder(baseModel=peers.MINILM, device="cpu")
    exact = column(embedder.pretrained().transform(frame), "embedding")
    for precision in args.precisions:
        jobs = {OURS: embedder.setPrecision(precision).pretrained().transform(frame)}
        outside = {} if precision == "int8" else {"sentence-transformers": peers.sentence_transformer(precision)}
        if precision == "fp32":
            udf = predict_batch_udf(peers.text_predictor, return_type=ArrayType(FloatType()), batch_size=4096)
            jobs[UDF] = frame.withColumn("embedding", udf("text"))
        else:
            outside |= peers.exported(precision, args.cores)
        results = {name: peer(texts) for name, peer in outside.items()}
        for name, result in (results | {name: column(job, "embedding") for name, job in jobs.items()}).items():
            print(f"{name} in {precision}: mean cosine to fp32 {(result * exact).sum(1).mean():.5f}")
        laps: dict[str, Callable[[], object]] = {name: partial(run, job) for name, job in jobs.items()}
        laps |= {name: partial(peer, texts) for name, peer in outside.items()}
        report(f"embedding in {precision}", len(texts), "texts", race(laps, args))


def images(spark: SparkSession, args: argparse.Namespace) -> None:
    frame = cached(spark, [(file,) for file in peers.photographs(args.images)], "content binary")
    model = NeuralNetClassifier(baseModel=peers.RESNET, featuresCol="content", device="cpu").pretrained()
    udf = predict_batch_udf(peers.image_predictor, return_type=ArrayType(FloatType()), batch_size=args.image_batch)
    jobs = {OURS: model.transform(frame), UDF: frame.withColumn("probability", udf("content"))}
    gap = np.abs(column(jobs[OURS], "probability") - column(jobs[UDF], "probability")).max()
    print(f"the probabilities differ by at most {gap:.1e}")
    report("ResNet-50", args.images, "images", race({name: partial(run, job) for name, job in jobs.items()}, args))


def tune(spark: SparkSession, args: argparse.Namespace) -> None:
    """Nothing is warmed up. A whole fit includes reading the model, tokenizing, and returning the weights."""
    rows = read(args.folder / "banking77-train.csv")
    frame = cached(spark, list(rows), "text string, label string")

    def ours(precision: str) -> list[float]:
        ends: dict[int, float] = {}
        NeuralNetClassifier(
            baseModel=peers.MINILM, featuresCol="text", validationFraction=0, maxSteps=args.steps, device="cpu"
        ).setPrecision(precision).setProgressListener(lambda at: ends.setdefault(at.step, args.clock())).fit(frame)
        return [ends[min(step for step in ends if step >= wanted)] for wanted in range(1, args.steps + 1)]

    for precision in args.precisions:
        fits = {
            OURS: partial(ours, precision),
            "transformers": partial(peers.fine_tune, rows, args.steps, precision, args.clock),
        }
        whole: dict[str, list[float]] = {name: [] for name in fits}
        later: dict[str, list[float]] = {name: [] for name in fits}
        for _ in range(args.rounds):
            for name, fit in fits.items():
                start = args.clock()
                ends = fit()
                whole[name].append(args.clock() - start)
                later[name].append(ends[-1] - ends[-1 - args.steps // 2])
        report(f"a whole fit in {precision}", args.steps, "steps", whole)
        report("its second half", args.steps // 2, "steps", later)


def main() -> None:
    works = {"embed": embed, "images": images, "tune": tune}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("works", nargs="+", choices=works)
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "bf16", "int8"], default=["fp32"])
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--images", type=int, default=256)
    parser.add_argument("--image-batch", type=int, default=4, help="the peer's")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=cpu_seconds,
        default=time.perf_counter,
        help="count CPU seconds, for a busy machine; use it with --cores 1",
    )
    parser.add_argument("--classpath", help="of Cortado and its libraries, if not this checkout's build")
    args = parser.parse_args()
    target = STAGES / "target"
    classpath = args.classpath or f"{target / 'cortado-stages.jar'}:{(target / 'cortado.classpath').read_text()}"
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable, PYTHONPATH=str(HERE))
    torch.set_num_threads(args.cores)
    spark = (
        SparkSession.builder.master(f"local[{args.cores}]")
        .config("spark.driver.extraClassPath", classpath)
        .config("spark.driver.memory", "2g")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .getOrCreate()
    )
    for work in args.works:
        works[work](spark, args)
    spark.stop()


if __name__ == "__main__":
    main()
