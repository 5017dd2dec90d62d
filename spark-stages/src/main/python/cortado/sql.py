"""Models as SQL functions that run in batches."""

from pyspark.ml import PipelineModel, Transformer
from pyspark.sql import SparkSession, is_remote

from cortado.ml._base import NetModel

__all__ = ["register"]


def register(name: str, model: Transformer, *output_cols: str, spark: SparkSession | None = None) -> None:
    """Registers a temporary function in a session, by default the active one, as for `SELECT embed(text) FROM docs`.

    Its arguments are the model's input columns: in order, as `name => value`, or as the fields of one struct. It
    returns the named columns of `transform`, several as a struct, and Vectors as arrays. The default is the predicted
    label, or else the prediction, or else all that the model adds.
    """
    for text in name, *output_cols:
        if not isinstance(text, str):
            raise TypeError(f'got a {type(text).__name__} for a name; expected a call like register("embed", model)')
    if not isinstance(model, NetModel | PipelineModel):
        raise TypeError(f"got a {type(model).__name__}; expected one of Cortado's models, or a PipelineModel")
    session = spark or SparkSession.active()
    if isinstance(model, NetModel):
        model._ask("register", name, output_cols, data=session.range(0))
    elif is_remote():
        raise RuntimeError(
            "Spark Connect cannot register a PipelineModel, which lives in the client; expected one of its models"
        )
    else:
        from cortado.ml._classic import register_pipeline

        _require_java_stages(model)
        register_pipeline(session, name, model, output_cols)


def _require_java_stages(pipeline: PipelineModel) -> None:
    for stage in pipeline.stages:
        if isinstance(stage, PipelineModel):
            _require_java_stages(stage)
        elif not hasattr(stage, "_to_java"):
            raise TypeError(f"the stage {stage.uid} is written in Python; expected stages that run in the JVM")
