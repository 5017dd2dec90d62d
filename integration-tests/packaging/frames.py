import numpy as np
from pyspark.sql import DataFrame


def column(frame: DataFrame, name: str) -> np.ndarray:
    """Returns a column's values in the order of the ids."""
    return np.array([row[name] for row in sorted(frame.select("id", name).collect())])
