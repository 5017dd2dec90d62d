"""Other Sparks, other Javas, and other ways to install."""

import shutil
import sys
from pathlib import Path

import clients
import cortado
import linkage
import pytest
import tiny_bert
from consumers import Consumer
from programs import HERE, ROOT, TOOLS, environment, facts, python_blocks, run
from pyspark.sql import DataFrame

pytestmark = pytest.mark.wide

FIT = """
from cortado.ml import AccuracyEvaluator, NeuralNetClassifier, NeuralNetEmbedder
rows = spark.range(200).selectExpr("if(id % 2 = 0, 'lost', 'late') as text", "sin(id) as noise", "id % 2 as label")
model = NeuralNetClassifier(featuresCols=["text", "noise"]).fit(rows)
print("accuracy:", AccuracyEvaluator().evaluate(model.transform(rows)))
print("embedding:", len(NeuralNetEmbedder(baseModel="bert").pretrained().transform(rows).first().embedding))
print("jar:", cortado.jar_path())
"""
ON_A_CLUSTER = """
from cortado.ml import NeuralNetClassificationModel, NeuralNetClassifier
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
rows = spark.range(200).selectExpr("array(id % 2, sin(id)) as features", "id % 2 as label")
model = NeuralNetClassifier(hiddenLayers=[8], numWorkers=2, learningRate=0.05).fit(rows)
spark.client._delete_ml_cache([str(model._java_obj._java_obj)], evict_only=True)
print("workers:", model.summary.numWorkers)
model.save("/here/model")
print("accuracy:", NeuralNetClassificationModel.load("/here/model").evaluate(rows).metric("accuracy"))
"""
REFUSED = """
from cortado.ml import NeuralNetClassifier
from pyspark.sql import SparkSession
NeuralNetClassifier().fit(SparkSession.builder.getOrCreate().range(1))
"""


def checkout(folder: Path) -> Path:
    """Copies the working tree, without what is built, into a new git repository."""
    for name in run("git", "-C", ROOT, "ls-files", "-zco", "--exclude-standard").stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git = "git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@localhost"
    for command in ["init"], ["add", "."], ["commit", "--message", "Copy"]:
        run(*git, *command)
    return folder


@pytest.fixture(scope="module")
def newest(tmp_path_factory: pytest.TempPathFactory) -> Consumer:
    return Consumer.build(tmp_path_factory.mktemp("newest"), "4.3.0")


@pytest.mark.parametrize(
    "project, spark, java", [("consumer", "4.0.5", "21"), ("newest", "4.3.0", "17"), ("newest", "4.3.0", "25")]
)
def test_the_jar_runs(project: str, spark: str, java: str, request: pytest.FixtureRequest, tmp_path: Path) -> None:
    home = {} if java == "17" else {"JAVA_HOME": TOOLS / f"java-{java}/lib/jvm"}
    said = request.getfixturevalue(project).submit_to_its_own_spark(cortado.jar_path(), tmp_path, **home)
    assert (said["spark"], said["java"], "oneDNN" in said["workers"]) == (spark, java, True)
    assert float(said["accuracy"]) > 0.95


@pytest.mark.parametrize("spark", ["pyspark-4.0", "pyspark", "pyspark-4.3"])
def test_spark_has_every_method_that_the_jar_calls(spark: str) -> None:
    """Spark changes its internals between releases, and a test may never reach the call."""
    assert linkage.missing(cortado.jar_path(), next(TOOLS.glob(f"{spark}/lib/python*/site-packages/pyspark"))) == []


def test_the_maven_artifacts_run_on_the_newest_spark(newest: Consumer, tmp_path: Path) -> None:
    said = facts(newest.java(f"@{ROOT}/.mvn/spark.options", out=tmp_path))
    assert said["spark"] == "4.3.0"
    assert float(said["accuracy"]) > 0.95


def test_the_package_installs_from_a_git_url_and_fits_and_embeds(tmp_path: Path) -> None:
    python = environment(sys.executable, tmp_path / "environment")
    url = f"cortado[classic] @ git+file://{checkout(tmp_path / 'clone')}#subdirectory=spark-stages"
    run(python, "-m", "pip", "install", "--no-build-isolation", url)
    tiny_bert.write(tmp_path / "bert")
    start = python_blocks(ROOT / "docs/python.md")[0]
    said = facts(run(python, "-c", start + FIT, PYSPARK_SUBMIT_ARGS="--conf spark.ui.enabled=false pyspark-shell"))
    assert Path(said["jar"]).is_relative_to(tmp_path / "environment")
    assert (float(said["accuracy"]), int(said["embedding"])) == (1, tiny_bert.WIDTH)


@pytest.mark.timeout(1800)
def test_a_client_and_a_server_of_the_newest_spark_pass(points: DataFrame, tmp_path: Path) -> None:
    with clients.server(TOOLS / "pyspark-4.3", "--master", "local[2]", "--jars", cortado.jar_path()) as port:
        clients.run_tests(port, points, tmp_path, base="connect-4.3")


def test_a_client_trains_on_a_cluster(tmp_path: Path) -> None:
    cluster = "--master", "local-cluster[2,1,1024]", "--conf", "spark.scheduler.minRegisteredResourcesRatio=1"
    # The server's cache is on its own disk, whatever the default file system is.
    elsewhere = "--conf", "spark.hadoop.fs.defaultFS=viewfs://own/", "--conf"
    elsewhere += (f"spark.hadoop.fs.viewfs.mounttable.own.link./here={tmp_path.as_uri()}",)
    with clients.server(TOOLS / "pyspark", *cluster, *elsewhere, "--jars", cortado.jar_path()) as port:
        said = facts(clients.run_python(port, tmp_path, "-c", ON_A_CLUSTER))
    assert (said["workers"], float(said["accuracy"]), (tmp_path / "model/data").is_dir()) == ("2", 1, True)


@pytest.mark.parametrize(
    "spark, message", [("pyspark", "server lacks Cortado's jar"), ("pyspark-4.0", "server is 4.0.1; Cortado needs 4.1")]
)
def test_a_server_that_cannot_serve_is_named(spark: str, message: str, tmp_path: Path) -> None:
    with clients.server(TOOLS / spark, "--master", "local[1]") as port:
        assert message in clients.run_python(port, tmp_path, "-c", REFUSED, status=1).stderr


def test_a_source_distribution_installs_and_passes_on_pyspark_4_0(tmp_path: Path) -> None:
    backend = f"import os, hatchling.build as b; os.chdir('{ROOT}/spark-stages'); print(b.build_sdist('{tmp_path}'))"
    sdist = run(sys.executable, "-c", backend, CORTADO_JAR=cortado.jar_path()).stdout.strip()
    run(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", sdist)
    python = environment(TOOLS / "pyspark-4.0/bin/python", tmp_path / "environment")
    run(python, "-m", "pip", "install", next(tmp_path.glob("*.whl")))
    assert run(python, "-c", "import pyspark; print(pyspark.__version__)").stdout.startswith("4.0.")
    run(python, "-m", "pytest", "--basetemp", "tests", HERE / "test_surface.py", HERE / "test_stages.py")
