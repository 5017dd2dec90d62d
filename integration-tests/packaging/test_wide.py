"""Other Sparks, other Javas, and other ways to install."""

import shutil
import sys
from pathlib import Path

import cortado
import pytest
from consumers import Consumer
from programs import HERE, ROOT, TOOLS, environment, facts, python_blocks, run

pytestmark = pytest.mark.wide

FIT = """
from cortado.ml import AccuracyEvaluator, NeuralNetClassifier
rows = spark.range(200).selectExpr("array(id % 2, sin(id)) as features", "id % 2 as label")
print("accuracy:", AccuracyEvaluator().evaluate(NeuralNetClassifier().fit(rows).transform(rows)))
print("jar:", cortado.jar_path())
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


def test_the_maven_artifacts_run_on_the_newest_spark(newest: Consumer, tmp_path: Path) -> None:
    said = facts(newest.java(f"@{ROOT}/.mvn/spark.options", out=tmp_path))
    assert said["spark"] == "4.3.0"
    assert float(said["accuracy"]) > 0.95


def test_the_package_installs_from_a_git_url_and_runs_a_fit(tmp_path: Path) -> None:
    python = environment(sys.executable, tmp_path / "environment")
    url = f"git+file://{checkout(tmp_path / 'clone')}#subdirectory=spark-stages"
    run(python, "-m", "pip", "install", "--no-build-isolation", url)
    start = python_blocks(ROOT / "docs/python.md")[0]
    said = facts(run(python, "-c", start + FIT, PYSPARK_SUBMIT_ARGS="--conf spark.ui.enabled=false pyspark-shell"))
    assert Path(said["jar"]).is_relative_to(tmp_path / "environment")
    assert float(said["accuracy"]) == 1


def test_a_source_distribution_installs_and_passes_on_pyspark_4_0(tmp_path: Path) -> None:
    backend = f"import os, hatchling.build as b; os.chdir('{ROOT}/spark-stages'); print(b.build_sdist('{tmp_path}'))"
    sdist = run(sys.executable, "-c", backend, CORTADO_JAR=cortado.jar_path()).stdout.strip()
    run(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", sdist)
    python = environment(TOOLS / "pyspark-4.0/bin/python", tmp_path / "environment")
    run(python, "-m", "pip", "install", next(tmp_path.glob("*.whl")))
    assert run(python, "-c", "import pyspark; print(pyspark.__version__)").stdout.startswith("4.0.")
    run(python, "-m", "pytest", "--basetemp", "tests", HERE / "test_surface.py", HERE / "test_stages.py")
