"""ONNX Runtime and OpenVINO on exports of the models in peer_pretrained.py."""

import hashlib
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import peer_onnx
import torch
import transformers
from torch import Tensor, nn

# OpenVINO reports its use to Intel unless this module fails to load.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

EXPORTS = Path(tempfile.gettempdir()) / "cortado-exports"


def cached(file: Path, write: Callable[[str], object]) -> str:
    """Exports take minutes, so they are kept between runs."""
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished = file.with_name("unfinished.onnx")
        with warnings.catch_warnings(action="ignore"):
            write(str(unfinished))
        unfinished.rename(file)
    return str(file)


def fused(folder: Path, plain: str, target: str) -> None:
    """Applies ONNX Runtime's fusions of attention, GELU and LayerNorm."""
    from onnxruntime.transformers.optimizer import optimize_model

    config = transformers.AutoConfig.from_pretrained(folder)
    kind = "bert" if hasattr(config, "vocab_size") else "vit"
    optimize_model(plain, kind, config.num_attention_heads, config.hidden_size).save_model_to_file(target)


def quantized(source: str, target: str) -> None:
    from onnxruntime.quantization import quantize_dynamic

    from onnx import TensorProto

    products = ["MatMul", "Attention"]
    options = {"DefaultTensorType": TensorProto.FLOAT}
    quantize_dynamic(source, target, op_types_to_quantize=products, per_channel=True, extra_options=options)


def openvino_step(file: str, x: Tensor, precision: str, threads: int) -> Callable[[], object]:
    import openvino

    core = openvino.Core()
    model = core.read_model(file)
    model.reshape(list(x.shape))
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "bf16" if precision == "bf16" else "f32"}
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda: request.infer([x.numpy()], share_inputs=True, share_outputs=True)


def steps(
    folder: Path, load: Callable[[], nn.Module], x: Tensor, precision: str, threads: int
) -> dict[str, Callable[[], object]]:
    """ONNX Runtime has no bf16 on x86, and OpenVINO's int8 needs calibration, so each runs two precisions."""
    own = EXPORTS / hashlib.sha256(str(folder.resolve()).encode()).hexdigest()[:16]
    axes = {"x": {0: "rows"} if x.is_floating_point() else {0: "rows", 1: "tokens"}}
    plain = cached(
        own / "plain.onnx",
        lambda file: torch.onnx.export(load(), (x[:2],), file, input_names=["x"], dynamic_axes=axes, dynamo=False),
    )
    found = {} if precision == "int8" else {"OpenVINO": openvino_step(plain, x, precision, threads)}
    if precision == "bf16":
        return found
    files = {"plain": plain}
    if hasattr(transformers.AutoConfig.from_pretrained(folder), "num_attention_heads"):
        files["fused"] = cached(own / "fused.onnx", lambda file: fused(folder, plain, file))
    for name, file in files.items():
        chosen = cached(own / f"{name}-int8.onnx", partial(quantized, file)) if precision == "int8" else file
        found[f"ONNX Runtime, {name}"] = peer_onnx.session(chosen, {"x": x}, threads)
    return found
