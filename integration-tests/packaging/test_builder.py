"""Python's NetBuilder writes what Java's does."""

from collections.abc import Callable
from dataclasses import astuple

import pytest
from cortado.ml import Blob, Kernel, NetBuilder
from cortado.ml._classic import java_class
from py4j.java_gateway import JavaObject
from pyspark.errors import IllegalArgumentException
from pyspark.sql import SparkSession

# The methods that take any number of last arguments, with how many come before those, and their type.
VARIADIC = {
    "input": (1, "int"),
    "sequence": (1, "int"),
    "reshape": (0, "int"),
    "sharing": (0, "java.lang.String"),
    "concat": (0, "cortado.ml.NetBuilder$Blob"),
    "layer": (2, "cortado.ml.NetBuilder$Blob"),
}


class InJava:
    """Java's builder or blob, called as Python's is. It notes the methods that were called."""

    def __init__(self, spark: SparkSession, java: JavaObject, called: set[str]) -> None:
        self.spark, self.java, self.called = spark, java, called

    def __getattr__(self, name: str) -> Callable[..., "InJava"]:
        def call(*arguments: object, bidirectional: bool = False, everyStep: bool = False) -> InJava:
            self.called.add(name)
            values = [self.convert(argument) for argument in arguments]
            if name in ("lstm", "gru"):
                values = [java_class("cortado.ml.NetBuilder$Recurrence")(*values, bidirectional, everyStep)]
            if name in VARIADIC:
                first, element = VARIADIC[name]
                array = self.spark.sparkContext._gateway.new_array(java_class(element), len(values) - first)
                for index, value in enumerate(values[first:]):
                    array[index] = value
                values[first:] = [array]
            return InJava(self.spark, getattr(self.java, name)(*values), self.called)

        return call

    @staticmethod
    def convert(value: object) -> object:
        if isinstance(value, Kernel):
            return java_class("cortado.ml.NetBuilder$Kernel")(*astuple(value))
        return value.java if isinstance(value, InJava) else value


def add_every_layer(net: NetBuilder) -> None:
    label = net.input("label")
    x = net.input('é "1"\\', 2, 8, 8).convolution(Kernel(3, stride=2, pad=1, dilation=4, groups=2), 6).sharing("w", "b")
    x = x.deconvolution(Kernel(2), 4).maxPool(Kernel(2)).averagePool(Kernel(3, stride=2, pad=1)).lrn(3, 1.0, 0.75)
    for activation in "relu", "prelu", "elu", "gelu", "sigmoid", "tanh":
        x = getattr(x.dense(3), activation)()
    x = x.batchNorm().dropout(0.25).globalAveragePool().flatten().reshape(2, -1).softmax().named("shares")
    x = net.layer("Power", "power_param { power: 2.0 }", x.plus(x).times(x).concat(label.embed(5, 7), x))
    for measure in x.softmaxLoss, x.sigmoidLoss, x.hingeLoss, x.euclideanLoss, x.accuracy:
        measure(label)
    x.contrastiveLoss(x, label, 2.0).lossWeight(3.0)

    words = net.sequence("words")
    x = words.embed(5, 4).learnedPositions(9).sinusoidalPositions().layerNorm().attention(2, True).attention(1)
    x = x.gru(3, everyStep=True).lstm(2, bidirectional=True, everyStep=True)
    bags = words.embeddingBag(5, 2, "sum"), words.embeddingBag(5, 2)
    x.meanPool().concat(x.sumPool(), x.maxPool(), x.first(), x.last(), *bags)


def test_every_layer_is_written_as_in_java(spark: SparkSession) -> None:
    called: set[str] = set()
    ours, javas = NetBuilder(), InJava(spark, java_class("cortado.ml.NetBuilder")(), called)
    add_every_layer(ours)
    add_every_layer(javas)
    assert ours.toPrototxt().splitlines() == javas.toPrototxt().java.splitlines()
    assert called == {name for name in [*dir(NetBuilder), *dir(Blob)] if not name.startswith("_")}


def test_a_comment_in_options_ends_with_them() -> None:
    net = NetBuilder()
    net.layer("Power", "power_param { power: 2 } # squares", net.input("x", 1))
    assert net.toPrototxt().endswith("# squares\n }\n")


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda x: x.dense(-1), "outputs is -1; expected no negative number"),
        (lambda x: x.maxPool(Kernel(2, groups=2)), "a Pooling layer takes no groups"),
        (lambda x: x.embeddingBag(2, 2, "max"), 'mode is "max"; expected mean or sum'),
        (lambda x: x.plus(NetBuilder().input("y")), "comes from another NetBuilder"),
    ],
)
def test_a_mistake_is_named_at_once(mistake: Callable[[Blob], Blob], message: str) -> None:
    with pytest.raises(IllegalArgumentException, match=message):
        mistake(NetBuilder().input("x", 2))
