"""ONNX Runtime and OpenVINO on exports of the models in peer_pretrained.py."""

import hashlib
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import peer_onnx
import torch
import transformers
from torch import Tensor, nn

# OpenVINO and NNCF report their use to Intel unless this module fails to load.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

EXPORTS = Path.home() / ".cache" / "cortado" / "exports"


def cached(file: Path, write: Callable[[str], object]) -> str:
    """Exports take minutes, so they are kept between runs."""
    done = file.with_suffix(".done")
    if not done.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore"):
            write(str(file))
        done.touch()
    return str(file)


class AttentionOperator(torch.autograd.Function):
    """Exports as ONNX Runtime's own attention. Its optimiser does not find that in what transformers 5 exports."""

    @staticmethod
    def forward(context: object, q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
        apart = (t.unflatten(2, (heads, -1)).transpose(1, 2) for t in (q, k, v))
        return nn.functional.scaled_dot_product_attention(*apart).transpose(1, 2).flatten(2)

    @staticmethod
    def symbolic(graph: "torch.Graph", q: "torch.Value", k: "torch.Value", v: "torch.Value", heads: int) -> object:
        return graph.op("com.microsoft::MultiHeadAttention", q, k, v, num_heads_i=heads).setType(q.type())


def attention(module: nn.Module, q: Tensor, k: Tensor, v: Tensor, *rest: object, **more: object) -> tuple[Tensor, None]:
    heads = int(q.shape[1])
    y = AttentionOperator.apply(*(t.transpose(1, 2).flatten(2) for t in (q, k, v)), heads)
    return y.reshape(y.shape[0], y.shape[1], heads, -1), None


transformers.AttentionInterface.register("onnxruntime", attention)


def export(model: nn.Module, x: Tensor, target: str) -> None:
    axes = {"x": {0: "rows"} if x.is_floating_point() else {0: "rows", 1: "tokens"}}
    torch.onnx.export(model, (x[:2],), target, input_names=["x"], dynamic_axes=axes, dynamo=False)


def fused(model: nn.Module, x: Tensor, target: str) -> None:
    """Adds ONNX Runtime's fusions of biases, residuals, GELU and LayerNorm."""
    from onnxruntime.transformers.optimizer import optimize_model

    export(model, x, target)
    optimize_model(target, "vit" if x.is_floating_point() else "bert").save_model_to_file(target)


def quantized(source: str, target: str) -> None:
    from onnxruntime.quantization import quantize_dynamic

    from onnx import TensorProto

    products = ["MatMul"]
    options = {"DefaultTensorType": TensorProto.FLOAT}
    quantize_dynamic(source, target, op_types_to_quantize=products, per_channel=True, extra_options=options)


def calibrated(source: str, x: Tensor, target: str) -> None:
    """OpenVINO's int8 needs calibration. Its speed does not depend on the rows that it is given."""
    import nncf
    import openvino

    rows = nncf.Dataset([x[:1].numpy()])
    quick = nncf.AdvancedQuantizationParameters(disable_bias_correction=True)
    model = openvino.Core().read_model(source)
    model = nncf.quantize(model, rows, subset_size=1, model_type=nncf.ModelType.TRANSFORMER, advanced_parameters=quick)
    openvino.save_model(model, target, compress_to_fp16=False)


def openvino_step(file: str, x: Tensor, precision: str, threads: int) -> Callable[[], object]:
    """In int8, what is not quantized may be in bf16."""
    import openvino

    core = openvino.Core()
    model = core.read_model(file)
    model.reshape(list(x.shape))
    settings = {"INFERENCE_NUM_THREADS": threads} | ({"INFERENCE_PRECISION_HINT": "f32"} if precision == "fp32" else {})
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer([x.numpy()], share_inputs=True, share_outputs=True)


@dataclass(frozen=True)
class Exports:
    """A model's files for the peers. `load` gives the model with an implementation of attention."""

    folder: Path
    load: Callable[[str], nn.Module]
    x: Tensor

    def made(self, name: str, write: Callable[[str], object]) -> str:
        return cached(EXPORTS / hashlib.sha256(str(self.folder.resolve()).encode()).hexdigest()[:16] / name, write)

    def for_onnxruntime(self, form: str, precision: str) -> str:
        """The form is "plain" or "fused"."""
        write, attention = (fused, "onnxruntime") if form == "fused" else (export, "eager")
        file = self.made(f"{form}.onnx", lambda target: write(self.load(attention), self.x, target))
        return self.made(f"{form}-int8.onnx", partial(quantized, file)) if precision == "int8" else file

    def for_openvino(self, precision: str) -> str:
        plain = self.for_onnxruntime("plain", "fp32")
        return self.made("calibrated.xml", partial(calibrated, plain, self.x)) if precision == "int8" else plain


def steps(
    folder: Path, load: Callable[[str], nn.Module], x: Tensor, precision: str, threads: int
) -> dict[str, Callable[[], object]]:
    """ONNX Runtime has no bf16 on x86."""
    exports = Exports(folder, load, x)
    found = {"OpenVINO": openvino_step(exports.for_openvino(precision), x, precision, threads)}
    if precision == "bf16":
        return found
    attends = hasattr(transformers.AutoConfig.from_pretrained(folder), "num_attention_heads")
    for form in ["plain", "fused"] if attends else ["plain"]:
        file = exports.for_onnxruntime(form, precision)
        found[f"ONNX Runtime, {form}"] = peer_onnx.session(file, {"x": x}, threads)
    return found
