"""The walk-throughs run as their pages have them, with the real models, and give what the pages say."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import churn_notebook
import nbclient
import nbformat
import pytest
from programs import ROOT, SPARK_SETTINGS, STOCK_SPARK, facts, python_blocks, run
from pyspark.sql import SparkSession

CHURN_CHECKS = """
assert abs(evaluation.metrics["areaUnderROC"] - 0.86) < 0.02
assert list(importances)[0] == "contract" and abs(importances["region"]) < 0.01
assert abs(explained.shares.toArray().sum() - np.log(explained.probability[1] / explained.probability[0])) < 1e-3
assert explained.contract == "monthly" and explained.shares[0] > 0
assert risk > 0.7 and abs(onnx_risk - risk) < 1e-5
assert "ROC" in open("churn-report.html").read()
assert by_contract.first().contract == "monthly"
assert served.predictedLabel[0] == "yes" and abs(served.probability[0][1] - risk) < 1e-5
"""


@pytest.fixture
def spark_home(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Gives the pages' own sessions the tests' settings, and their executors a place for their files."""
    (folder := tmp_path / "spark").mkdir()
    for part in "bin", "jars":
        (folder / part).symlink_to(STOCK_SPARK / part)
    (folder / "conf").mkdir()
    settings = SPARK_SETTINGS | {"spark.master": "local[2]"}
    (folder / "conf/spark-defaults.conf").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
    monkeypatch.setenv("SPARK_HOME", str(folder))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), f"{folder}/bin", os.environ["PATH"]]))


def execute(*blocks: str, **names: object) -> dict[str, Any]:
    for block in blocks:
        exec(block, names)
    return names


def test_the_notebook_is_the_churn_page_without_outputs() -> None:
    stored = nbformat.read(churn_notebook.NOTEBOOK, as_version=4)
    assert stored == churn_notebook.from_page(), "run integration-tests/packaging/churn_notebook.py"


@pytest.mark.usefixtures("spark_home")
def test_the_churn_notebook_runs_headless(tmp_path: Path) -> None:
    notebook = nbformat.read(churn_notebook.NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(CHURN_CHECKS))
    try:
        nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    finally:
        nbformat.write(notebook, tmp_path / "executed.ipynb")


@pytest.mark.usefixtures("spark")
def test_the_search_finds_each_answer(home: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(home)
    names = execute(*python_blocks(ROOT / "docs/search.md"))
    assert names["search"]("I can't log in").first().article == "passwords"
    assert names["search"]("Download invoices and receipts under Billing.").first().cosine == pytest.approx(1, abs=1e-5)
    assert names["reranked"].first().article == "refunds"
    assert names["found"].first().article == "tracking"


@pytest.mark.usefixtures("spark_home")
def test_the_fine_tuning_job_trains_on_two_executors(
    spark: SparkSession, home: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(home)
    page = ROOT / "docs/fine-tuning.md"
    data, job, use = python_blocks(page)
    execute(data)
    Path("tune.py").write_text(job)
    said = facts(run("bash", "-ec", re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)[0]))

    assert sorted(re.findall(r"executor (\d)", said["workers"])) == ["0", "1"]
    assert float(said["accuracy"]) > 0.95
    assert [row.predictedLabel for row in execute(use, spark=spark)["routed"].collect()] == ["lost_card", "login"]
    assert list(Path("intents/checkpoints").glob("fit-*-done.zip"))
    assert Path("intents/huggingface/model.safetensors").is_file()
