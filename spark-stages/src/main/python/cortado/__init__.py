"""Neural networks as Spark ML pipeline stages. The stages are in `cortado.ml`."""

from pathlib import Path

__all__ = ["jar_path"]


def jar_path() -> str:
    """Returns the path of the jar in this package, for `spark.jars` or `--jars`."""
    return str(Path(__file__).resolve().with_name("cortado.jar"))
