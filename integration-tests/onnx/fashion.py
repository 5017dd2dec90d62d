"""Trains a small residual net on five classes of Fashion-MNIST, exports it, and fine-tunes it on the other five.

OnnxStagesTest fine-tunes the export in the same way, and compares its accuracy with the mean written here.
"""

import argparse
import copy
import gzip
import json
import statistics
from pathlib import Path

import make
import small_nets
import torch
from torch import Tensor, nn

EPOCHS = 2
BATCH = 64
LEARNING_RATE = 0.05
MOMENTUM = 0.9
SEEDS = range(3)


def read(folder: Path, part: str, first_class: int) -> tuple[Tensor, Tensor]:
    def values(kind: str, header: int) -> Tensor:
        raw = gzip.decompress((folder / f"{part}-{kind}-ubyte.gz").read_bytes())
        return torch.frombuffer(bytearray(raw), dtype=torch.uint8, offset=header)

    labels = values("labels-idx1", 8).long() - first_class
    kept = (labels >= 0) & (labels < 5)
    return values("images-idx3", 16).view(-1, 1, 28, 28)[kept] / 255, labels[kept]


def train(model: nn.Module, images: Tensor, labels: Tensor) -> nn.Module:
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(labels)).split(BATCH)]
    solver = torch.optim.SGD(model.parameters(), LEARNING_RATE, MOMENTUM)
    schedule = torch.optim.lr_scheduler.PolynomialLR(solver, len(batches))
    model.train()
    for batch in batches:
        solver.zero_grad()
        nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
        solver.step()
        schedule.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path.home() / ".cache/cortado/fashion-mnist")
    data = parser.parse_args().data
    folder = make.HERE / "fashion"
    folder.mkdir(exist_ok=True)
    torch.manual_seed(0)
    images, labels = read(data, "train", 0)
    pretrained = train(small_nets.resnet(1, 16, 5), images, labels)
    make.export(pretrained, images[:2], folder / "resnet.onnx", make.EXPORTS["script-unfolded"])

    test_images, test_labels = read(data, "t10k", 5)
    accuracies = []
    for seed in SEEDS:
        torch.manual_seed(seed)
        model = copy.deepcopy(pretrained)
        model.fc.reset_parameters()
        train(model, *read(data, "train", 5))
        with torch.no_grad():
            accuracies.append(int((model(test_images).argmax(1) == test_labels).sum()) / len(test_labels))
    result = {"accuracies": accuracies, "mean": round(statistics.mean(accuracies), 4)}
    (folder / "pytorch.json").write_text(json.dumps(result) + "\n")


if __name__ == "__main__":
    main()
