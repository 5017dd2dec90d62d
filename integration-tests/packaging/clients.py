"""A client of Spark Connect: the wheel beside pyspark-client, with no Java."""

import os
from pathlib import Path

from programs import HERE, TOOLS, environment, run


def run_tests(port: int, folder: Path, *arguments: object, base: str = "connect") -> None:
    """Runs the tests that are marked `both`. Those of test_client.py exchange models through `folder`."""
    python = environment(TOOLS / base / "bin/python", folder / "environment")
    run(python, "-m", "pip", "install", os.environ["CORTADO_WHEEL"] + "[connect]")
    # The other files import what a client lacks.
    files = [file for file in sorted(HERE.glob("test_*.py")) if "pytest.mark.both" in file.read_text()]
    settings = {"PATH": python.parent, "JAVA_HOME": "", "SPARK_REMOTE": f"sc://127.0.0.1:{port}", "EXCHANGE": folder}
    run(python, "-m", "pytest", "--basetemp", folder / "tests", "-m", "both", *files, *arguments, **settings)
