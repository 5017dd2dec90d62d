"""Exports nets from PyTorch for Cortado's tests of ONNX import. See README.md beside this file."""

import argparse
import shutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import small_nets
import torch
import torchvision
from safetensors.torch import save_file
from torch import Tensor, nn

import onnx

HERE = Path(__file__).parent

SETS: dict[str, dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]]] = {
    "small": {
        "perceptron": (small_nets.perceptron, (6,)),
        "lenet": (small_nets.LeNet, (2, 12, 12)),
        "resnet": (lambda: small_nets.resnet(3, 4, 5), (3, 12, 12)),
        "mobilenet": (small_nets.MobileNet, (3, 12, 12)),
    },
    "large": {
        "resnet18": (torchvision.models.resnet18, (3, 224, 224)),
        "mobilenet_v2": (torchvision.models.mobilenet_v2, (3, 224, 224)),
    },
}

# Each exporter as it comes, and with a free batch axis and BatchNorm left unfolded.
EXPORTS: dict[str, dict[str, Any]] = {
    "dynamo": {},
    "dynamo-unfolded": {"optimize": False, "dynamic_shapes": ({0: "batch"},)},
    "script": {"dynamo": False},
    "script-unfolded": {"dynamo": False, "do_constant_folding": False, "dynamic_axes": {"input": {0: "batch"}}},
}


def randomised(model: nn.Module, row: tuple[int, ...]) -> nn.Module:
    """Gives each BatchNorm a random scale and shift, and statistics near those of its inputs."""
    norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)]
    with torch.no_grad():
        for norm in norms:
            norm.weight.uniform_(0.5, 1.5)
            norm.bias.normal_(0, 0.5)
            norm.momentum = 1.0
        model.train()(torch.randn(8, *row))
        for norm in norms:
            norm.running_var.mul_(torch.empty_like(norm.running_var).uniform_(0.8, 1.5))
            norm.momentum = 0.1
    return model.eval()


def export(model: nn.Module, x: Tensor, file: Path, options: dict[str, Any]) -> None:
    """Writes the file, and refuses one on which ONNX Runtime disagrees with PyTorch."""
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(model, (x,), file, input_names=["input"], verbose=False, **options)
    # The nodes' notes are stack traces and the like: most of a small file, with local paths in them.
    proto = onnx.load(file, load_external_data=False)
    for node in proto.graph.node:
        node.ClearField("metadata_props")
    onnx.save(proto, file)
    (theirs,) = onnxruntime.InferenceSession(file).run(None, {"input": x.numpy()})
    torch.testing.assert_close(torch.from_numpy(theirs), model(x), rtol=1e-4, atol=1e-4, msg=f"{file} is wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    chosen = parser.parse_args().set
    for name, (build, row) in SETS[chosen].items():
        torch.manual_seed(0)
        model = randomised(build(), row)
        x = torch.randn(3, *row)
        folder = HERE / chosen / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        save_file({"input": x, "output": model(x).detach()}, folder / "rows.safetensors")
        # Two rows here and three in the tests, which shows whether the import frees the batch axis.
        for exporter, options in EXPORTS.items():
            export(model, x[:2], folder / f"{exporter}.onnx", options)


if __name__ == "__main__":
    main()
