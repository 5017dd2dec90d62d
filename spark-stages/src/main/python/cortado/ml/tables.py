"""The stages around the net in a pipeline from `cortado train`, for `PipelineModel.load` to find.

Their rules stay in the JVM, so they have no Params here.
"""

from cortado.ml._stage import TransformerStage


class TableEncoder(TransformerStage):
    """Adds the features, the categories and any label and weight that the net reads."""

    _java_name = "cortado.ml.tables.TableEncoder"


class LabelDecoder(TransformerStage):
    """Gives a predicted class back as the label that the table had."""

    _java_name = "cortado.ml.tables.LabelDecoder"
