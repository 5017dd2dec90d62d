"""ONNX Runtime on exports of the nets in peer_torch.py."""

import io
import os
import warnings
from collections.abc import Callable

import torch
from torch import Tensor, nn

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class LrnOperator(torch.autograd.Function):
    """Exports as ONNX's own LRN, where PyTorch would write out a dozen general operators."""

    @staticmethod
    def forward(context: object, x: Tensor, size: int, alpha: float, beta: float, k: float) -> Tensor:
        return nn.functional.local_response_norm(x, size, alpha, beta, k)

    @staticmethod
    def symbolic(graph: "torch.Graph", x: "torch.Value", size: int, alpha: float, beta: float, k: float) -> object:
        return graph.op("LRN", x, size_i=size, alpha_f=alpha, beta_f=beta, bias_f=k)


class ExportedLrn(nn.Module):
    def __init__(self, lrn: nn.Module) -> None:
        super().__init__()
        self.settings = (lrn.size, lrn.alpha, lrn.beta, lrn.k)

    def forward(self, x: Tensor) -> Tensor:
        return LrnOperator.apply(x, *self.settings)


def forward_pass(model: nn.Module, x: Tensor, threads: int) -> Callable[[], object]:
    layers = [ExportedLrn(layer) if isinstance(layer, nn.LocalResponseNorm) else layer for layer in model.children()]
    exported = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(nn.Sequential(*layers).eval(), (x,), exported, input_names=["x"], dynamo=False)
    return session(exported.getvalue(), {"x": x}, threads)


def session(model: bytes | str, inputs: dict[str, Tensor], threads: int) -> Callable[[], object]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads spin within a run as usual, but not on into another contestant's lap.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    loaded = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    arrays = {name: tensor.numpy() for name, tensor in inputs.items()}
    return lambda: loaded.run(None, arrays)
