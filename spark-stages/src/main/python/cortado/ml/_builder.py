"""Describes a net in Python. It writes the same prototxt as Java's `NetBuilder`, and needs no Spark."""

import json
import operator
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from typing import Self

from pyspark.errors import IllegalArgumentException

RECTIFIERS = {"ReLU", "PReLU", "ELU", "GELU"}
# Stands for a filler that depends on the layers that come later.
FILLER = "<filler>"
TABLE_FILLER = 'weight_filler { type: "gaussian" std: 0.1 }'


@dataclass(frozen=True)
class Kernel:
    """A square window: its size, its stride, the padding on each side, and a convolution's dilation and groups."""

    size: int
    _: KW_ONLY
    stride: int = 1
    pad: int = 0
    dilation: int = 1
    groups: int = 1

    def _convolution(self, outputs: int) -> str:
        return _message(
            "convolution_param",
            _count("num_output", outputs, "outputs"),
            _count("pad", self.pad),
            _count("kernel_size", self.size, "size"),
            _count("group", self.groups, "groups") if self.groups != 1 else "",
            _count("stride", self.stride),
            FILLER,
            _count("dilation", self.dilation) if self.dilation != 1 else "",
        )

    def _pooling(self, method: str) -> str:
        for option in "dilation", "groups":
            if getattr(self, option) != 1:
                raise IllegalArgumentException(f"a Pooling layer takes no {option}; only a convolution does")
        window = _count("kernel_size", self.size, "size"), _count("stride", self.stride), _count("pad", self.pad)
        return _message("pooling_param", f"pool: {method}", *window)


class Blob:
    """The top of one layer. Each method adds a layer that reads it, so using a blob twice makes a branch."""

    def __init__(self, net: "NetBuilder", type: str, options: str, bottoms: "tuple[Blob, ...]") -> None:
        """Adds a layer to the net. Use the methods of `NetBuilder` and of other blobs instead."""
        for bottom in bottoms:
            if not isinstance(bottom, Blob):
                raise TypeError(f"a bottom of this {type} layer is {bottom!r}; expected a Blob, as net.input gives")
        if any(bottom._net is not net for bottom in bottoms):
            raise IllegalArgumentException(
                f"a bottom of this {type} layer comes from another NetBuilder; expected blobs of one net"
            )
        self._net: NetBuilder = net
        self._type = type
        self._options = options
        self._bottoms = bottoms
        self._loss_weights: list[str] = []
        self._keys: list[str] = []
        net._layers_by_type[type] += 1
        self._name = f"{type.lower()}{net._layers_by_type[type]}"
        net._blobs.append(self)

    def named(self, value: str) -> Self:
        """Names this blob and its layer, for outputs, weight files and freezing."""
        self._name = value
        return self

    def lossWeight(self, weight: float) -> Self:
        """Sets how much this blob counts in the total loss."""
        self._loss_weights.append(f"loss_weight: {float(weight)}")
        return self

    def sharing(self, *keys: str) -> Self:
        """Shares this layer's parameters with other layers that give the same keys, one key for each."""
        self._keys += [_message("param", _text("name", key)) for key in keys]
        return self

    def dense(self, outputs: int) -> Self:
        width = _count("num_output", outputs, "outputs")
        return self._then("InnerProduct", _message("inner_product_param", width, FILLER))

    def convolution(self, kernel: Kernel, outputs: int) -> Self:
        return self._then("Convolution", _window(kernel)._convolution(outputs))

    def deconvolution(self, kernel: Kernel, outputs: int) -> Self:
        return self._then("Deconvolution", _window(kernel)._convolution(outputs))

    def embed(self, count: int, width: int) -> Self:
        """Looks each value up in a learned table with `count` rows of `width` numbers."""
        return self._then("Embed", _table(count, width, "bias_term: false"))

    def embeddingBag(self, count: int, width: int, mode: str = "mean") -> Self:
        """Gives the `mean` or the `sum` of each row's embeddings, without a vector for each id."""
        if mode not in ("mean", "sum"):
            raise IllegalArgumentException(f'mode is "{mode}"; expected mean or sum')
        return self._then("EmbeddingBag", f"{_table(count, width)} {_over_tokens(mode.upper())}")

    def learnedPositions(self, maxLength: int) -> Self:
        """Adds a learned vector for its position to each token. A longer row is invalid."""
        position = _count("max_length", maxLength, "maxLength")
        return self._then("PositionEmbedding", _message("position_embedding_param", position))

    def sinusoidalPositions(self) -> Self:
        """Adds sines and cosines of its position to each token."""
        return self._then("PositionEmbedding")

    def attention(self, heads: int, causal: bool = False) -> Self:
        """Adds multi-head self-attention. If `causal`, a token sees only itself and those before it."""
        fields = _count("num_heads", heads, "heads"), _flag("causal", causal)
        return self._then("Attention", _message("attention_param", *fields))

    def lstm(self, units: int, *, bidirectional: bool = False, everyStep: bool = False) -> Self:
        """Gives the state of an LSTM after each row's last token, or with `everyStep` after each token."""
        return self._then("SequenceLSTM", _recurrence(units, bidirectional, everyStep))

    def gru(self, units: int, *, bidirectional: bool = False, everyStep: bool = False) -> Self:
        """Gives the state of a GRU after each row's last token, or with `everyStep` after each token."""
        return self._then("SequenceGRU", _recurrence(units, bidirectional, everyStep))

    def meanPool(self) -> Self:
        """Gives the mean of each row's tokens. In all pooling, a row without tokens gives zeros."""
        return self._then("SequencePooling", _over_tokens("MEAN"))

    def sumPool(self) -> Self:
        """Gives the sum of each row's tokens."""
        return self._then("SequencePooling", _over_tokens("SUM"))

    def maxPool(self, kernel: Kernel | None = None) -> Self:
        """Gives the maximum in each window of an image, or without a kernel over each row's tokens."""
        if kernel is None:
            return self._then("SequencePooling", _over_tokens("MAX"))
        return self._then("Pooling", _window(kernel)._pooling("MAX"))

    def first(self) -> Self:
        """Gives each row's first token."""
        return self._then("SequencePooling", _over_tokens("FIRST"))

    def last(self) -> Self:
        """Gives each row's last token."""
        return self._then("SequencePooling", _over_tokens("LAST"))

    def averagePool(self, kernel: Kernel) -> Self:
        return self._then("Pooling", _window(kernel)._pooling("AVE"))

    def globalAveragePool(self) -> Self:
        return self._then("Pooling", "pooling_param { pool: AVE global_pooling: true }")

    def batchNorm(self) -> Self:
        """Adds a BatchNorm layer, and the Scale layer that gives it a learned scale and shift."""
        normalized = self._then("BatchNorm", "batch_norm_param { moving_average_fraction: 0.9 }")
        return normalized._then("Scale", "scale_param { bias_term: true }")

    def layerNorm(self) -> Self:
        """Normalises along the last axis, with a learned scale and shift."""
        return self._then("LayerNorm")

    def lrn(self, size: int, alpha: float, beta: float) -> Self:
        fields = _count("local_size", size, "size"), f"alpha: {float(alpha)}", f"beta: {float(beta)}"
        return self._then("LRN", _message("lrn_param", *fields))

    def dropout(self, ratio: float) -> Self:
        return self._then("Dropout", _message("dropout_param", f"dropout_ratio: {float(ratio)}"))

    def relu(self) -> Self:
        return self._then("ReLU")

    def prelu(self) -> Self:
        return self._then("PReLU")

    def elu(self) -> Self:
        return self._then("ELU")

    def gelu(self) -> Self:
        return self._then("GELU")

    def sigmoid(self) -> Self:
        return self._then("Sigmoid")

    def tanh(self) -> Self:
        return self._then("TanH")

    def softmax(self) -> Self:
        return self._then("Softmax")

    def flatten(self) -> Self:
        return self._then("Flatten")

    def reshape(self, *rowShape: int) -> Self:
        """Gives each row another shape."""
        return self._then("Reshape", _message("reshape_param", _shape(0, *rowShape)))

    def plus(self, other: Self) -> Self:
        return self._then("Eltwise", "", other)

    def times(self, other: Self) -> Self:
        return self._then("Eltwise", "eltwise_param { operation: PROD }", other)

    def concat(self, *others: Self) -> Self:
        """Joins blobs along their channels."""
        return self._then("Concat", "", *others)

    def softmaxLoss(self, label: Self) -> Self:
        return self._then("SoftmaxWithLoss", "", label)

    def sigmoidLoss(self, targets: Self) -> Self:
        return self._then("SigmoidCrossEntropyLoss", "", targets)

    def hingeLoss(self, label: Self) -> Self:
        return self._then("HingeLoss", "", label)

    def euclideanLoss(self, targets: Self) -> Self:
        return self._then("EuclideanLoss", "", targets)

    def contrastiveLoss(self, other: Self, similar: Self, margin: float) -> Self:
        options = _message("contrastive_loss_param", f"margin: {float(margin)}")
        return self._then("ContrastiveLoss", options, other, similar)

    def accuracy(self, label: Self) -> Self:
        return self._then("Accuracy", "", label)

    def __repr__(self) -> str:
        return f"Blob({self._name!r}, from a {self._type} layer)"

    def _then(self, layer: str, options: str = "", *others: Self) -> Self:
        return type(self)(self._net, layer, options, (self, *others))

    def _line(self, rectified: bool) -> str:
        filler = _message("weight_filler", _text("type", "msra" if rectified else "xavier"))
        return _message(
            "layer",
            _text("name", self._name),
            _text("type", self._type),
            *(_text("bottom", bottom._name) for bottom in self._bottoms),
            _text("top", self._name),
            *self._loss_weights,
            *self._keys,
            self._options.replace(FILLER, filler),
        )


class NetBuilder:
    """Builds a net for the Param `net`. A layer and its top share one name: its type and a number, unless `named`."""

    def __init__(self) -> None:
        self._blobs: list[Blob] = []
        self._layers_by_type: Counter[str] = Counter()

    def input(self, name: str, *rowShape: int) -> Blob:
        """Adds an input whose rows have that shape. A label has no axes."""
        return self.layer("Input", _message("input_param", _shape(1, *rowShape))).named(name)

    def sequence(self, name: str, *tokenShape: int) -> Blob:
        """Adds an input whose rows are any number of tokens of that shape. Ids have no axes."""
        return self.layer("SequenceInput", _message("input_param", _shape(1, *tokenShape))).named(name)

    def layer(self, type: str, options: str, *bottoms: Blob) -> Blob:
        """Adds a layer of any type with one top. `options` is prototxt, such as `power_param { power: 2 }`."""
        # A comment would swallow the rest of the line.
        return Blob(self, type, options + "\n" if "#" in options else " ".join(options.splitlines()), bottoms)

    def __repr__(self) -> str:
        return f"NetBuilder({', '.join(blob._name for blob in self._blobs)})"

    def toPrototxt(self) -> str:
        """Returns the net so far, one layer to a line."""
        rectified = {bottom for blob in self._blobs if blob._type in RECTIFIERS for bottom in blob._bottoms}
        return "".join(blob._line(blob in rectified) + "\n" for blob in self._blobs)


def _window(kernel: Kernel) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise TypeError(f"the kernel is {kernel!r}; expected one such as Kernel(3)")
    return kernel


def _table(count: int, width: int, bias: str = "") -> str:
    sizes = _count("num_output", width, "width"), _count("input_dim", count, "count")
    return _message("embed_param", *sizes, bias, TABLE_FILLER)


def _over_tokens(method: str) -> str:
    return _message("sequence_pooling_param", f"pool: {method}")


def _recurrence(units: int, bidirectional: bool, every_step: bool) -> str:
    flags = _flag("bidirectional", bidirectional), _flag("every_step", every_step)
    return _message("sequence_recurrent_param", _count("num_output", units, "units"), *flags)


def _shape(*dims: int) -> str:
    if any(isinstance(dim, list | tuple) for dim in dims):
        raise TypeError(f"the shape is {dims[-1]!r}; expected each size as an argument of its own")
    return _message("shape", *(f"dim: {operator.index(dim)}" for dim in dims))


def _message(name: str, *fields: str) -> str:
    return " ".join([name, "{", *filter(None, fields), "}"])


def _count(field: str, value: int, argument: str = "") -> str:
    if operator.index(value) < 0:
        raise IllegalArgumentException(f"{argument or field} is {value}; expected no negative number")
    return f"{field}: {operator.index(value)}"


def _flag(field: str, value: bool) -> str:
    return f"{field}: {str(bool(value)).lower()}"


def _text(field: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"a layer's {field} is {value!r}; expected a text")
    return f"{field}: {json.dumps(value, ensure_ascii=False)}"
