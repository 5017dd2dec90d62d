"""The Python of the README and the reference pages runs. A page's blocks share their names.

They start with `spark`, `train` and `test`, and with the files that the pages read.
"""

import struct
from pathlib import Path

import pytest
import tiny_bert
from programs import ROOT, python_blocks
from pyspark.sql import SparkSession

# The walk-throughs and the page on Spark Connect have tests of their own.
ELSEWHERE = {"churn.md", "search.md", "fine-tuning.md", "connect.md"}
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if python_blocks(page) and page.name not in ELSEWHERE
]


def bitmap(bgr: bytes) -> bytes:
    """Returns a BMP file of 4 x 4 pixels in one colour."""
    pixels = bgr * 16
    return struct.pack("<2sI4xIIiiHH24x", b"BM", 54 + len(pixels), 54, 40, 4, 4, 1, 24) + pixels


@pytest.fixture(scope="module")
def inputs(spark: SparkSession, home: Path) -> dict[str, object]:
    for name, bgr in ("red", b"\0\0\xff"), ("blue", b"\xff\0\0"):
        (home / "photos" / name).mkdir(parents=True)
        (home / "photos" / name / "1.bmp").write_bytes(bitmap(bgr))
    customers = [f"{20 + i},{'basic' if i % 2 else 'plus'},2024-01-{1 + i:02},{i % 2 == 1}" for i in range(20)]
    (home / "customers.csv").write_text("\n".join(["age,plan,signed_up,churned", *customers]))

    pixels = "transform(sequence(0, 783), i -> if(i % 10 = id % 10, 1, sin(i * id) / 9))"
    rows = spark.range(0, 200, 1, 2).selectExpr("id", f"{pixels} as features", "id % 10 as label")
    rows = rows.selectExpr("*", "if(id % 2 = 0, 'lost', 'late') as intent").selectExpr("*", "intent as text").cache()
    return {"spark": spark, "train": rows.filter("id < 150"), "test": rows.filter("id >= 150")}


def test_the_python_page_is_among_them() -> None:
    assert ROOT / "docs/python.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_its_python_runs(
    page: Path, inputs: dict[str, object], home: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(home)
    # The walk-throughs run the real model, which takes much longer.
    tiny = tiny_bert.write(tmp_path / "bert")
    names = dict(inputs)
    for block in python_blocks(page):
        exec(compile(block.replace("sentence-transformers/all-MiniLM-L6-v2", tiny), page.name, "exec"), names)
