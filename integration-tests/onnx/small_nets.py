"""Nets of a few thousand weights, built from the parts that PyTorch's users build theirs from."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torchvision.models.mobilenetv2 import InvertedResidual
from torchvision.models.resnet import BasicBlock
from torchvision.ops import Conv2dNormActivation


def perceptron() -> nn.Module:
    hidden = [nn.Linear(6, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(0.2), nn.Linear(8, 8, bias=False), nn.Tanh()]
    more = [nn.Linear(8, 5), nn.LeakyReLU(0.1), nn.Linear(5, 5), nn.ELU(), nn.Linear(5, 5), nn.SiLU()]
    return nn.Sequential(*hidden, *more, nn.Linear(5, 3), nn.Softmax(1))


class LeNet(nn.Module):
    """With the habits of a hand-written forward: its own scaling, x.view and log_softmax."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.4, 0.5]).view(1, 2, 1, 1))
        self.conv1 = nn.Conv2d(2, 4, 3, padding="same")
        self.slope = nn.PReLU(4)
        self.conv2 = nn.Conv2d(4, 3, (3, 1), dilation=(2, 1))
        self.conv3 = nn.Conv2d(4, 2, 5, padding=(0, 2))
        self.average = nn.AvgPool2d(3, 1, 1)
        self.adapt = nn.AdaptiveAvgPool2d((1, 3))
        self.fc = nn.Linear(15, 4)

    def forward(self, x: Tensor) -> Tensor:
        x = nn.functional.max_pool2d(self.slope(self.conv1((x - self.mean) / 0.25)), 3, 2, ceil_mode=True)
        x = self.adapt(self.average(torch.cat([self.conv2(x), self.conv3(x).sigmoid()], 1)))
        return self.fc(x.view(x.size(0), -1)).log_softmax(1)


def resnet(channels: int, width: int, classes: int) -> nn.Module:
    """One block with an identity shortcut and one with a projection, named as torchvision names them."""
    projection = nn.Sequential(nn.Conv2d(width, 2 * width, 1, 2, bias=False), nn.BatchNorm2d(2 * width))
    layers = OrderedDict(
        conv1=nn.Conv2d(channels, width, 3, 1, 1, bias=False),
        bn1=nn.BatchNorm2d(width),
        relu=nn.ReLU(inplace=True),
        maxpool=nn.MaxPool2d(3, 2, 1),
        layer1=nn.Sequential(BasicBlock(width, width)),
        layer2=nn.Sequential(BasicBlock(width, 2 * width, 2, projection)),
        avgpool=nn.AdaptiveAvgPool2d(1),
        flatten=nn.Flatten(),
        fc=nn.Linear(2 * width, classes),
    )
    return nn.Sequential(layers)


class MobileNet(nn.Module):
    """Two inverted residuals, and a gate on the channels as MobileNetV3 and EfficientNet have."""

    def __init__(self) -> None:
        super().__init__()
        stem = Conv2dNormActivation(3, 4, stride=2, activation_layer=nn.ReLU6)
        self.features = nn.Sequential(stem, InvertedResidual(4, 6, 2, 2), InvertedResidual(6, 6, 1, 2), nn.Hardswish())
        self.gate = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(6, 6, 1), nn.Hardsigmoid())
        self.classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(6, 4))

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        return self.classifier((self.gate(x) * x).mean((2, 3)))
