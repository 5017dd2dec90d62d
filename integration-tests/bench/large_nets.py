"""ResNet-50 and MobileNet for 224 by 224 images, each described once for PyTorch and for Cortado."""

from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Unit:
    """A convolution with BatchNorm, and usually ReLU."""

    inputs: int
    outputs: int
    kernel: int
    stride: int = 1
    groups: int = 1
    relu: bool = True

    def module(self) -> nn.Module:
        conv = nn.Conv2d(
            self.inputs, self.outputs, self.kernel, self.stride, self.kernel // 2, groups=self.groups, bias=False
        )
        return nn.Sequential(conv, nn.BatchNorm2d(self.outputs), nn.ReLU(True) if self.relu else nn.Identity())


@dataclass(frozen=True)
class Block:
    """The ReLU of the sum of two paths. An empty shortcut passes its input on."""

    body: list[Unit]
    shortcut: list[Unit]

    def module(self) -> nn.Module:
        return Joined(self)


class Joined(nn.Module):
    def __init__(self, block: Block) -> None:
        super().__init__()
        self.body = nn.Sequential(*(unit.module() for unit in block.body))
        self.shortcut = nn.Sequential(*(unit.module() for unit in block.shortcut))

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x).add_(self.shortcut(x)).relu_()


class MaxPool:
    def module(self) -> nn.Module:
        return nn.MaxPool2d(3, 2, ceil_mode=True)


Part = Unit | Block | MaxPool


def resnet50() -> tuple[list[Part], int]:
    """As He and others published it, with the stride in each block's first convolution."""
    parts: list[Part] = [Unit(3, 64, 7, 2), MaxPool()]
    inputs = 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for index in range(blocks):
            stride = 2 if index == 0 and width > 64 else 1
            body = [Unit(inputs, width, 1, stride), Unit(width, width, 3), Unit(width, 4 * width, 1, relu=False)]
            parts.append(Block(body, [Unit(inputs, 4 * width, 1, stride, relu=False)] if index == 0 else []))
            inputs = 4 * width
    return parts, inputs


def mobilenet() -> tuple[list[Part], int]:
    parts: list[Part] = [Unit(3, 32, 3, 2)]
    inputs = 32
    for outputs in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if outputs > inputs > 32 else 1
        parts += [Unit(inputs, inputs, 3, stride, groups=inputs), Unit(inputs, outputs, 1)]
        inputs = outputs
    return parts, inputs


NETS = {"resnet50": resnet50, "mobilenet": mobilenet}


def module(net: str) -> nn.Module:
    parts, features = NETS[net]()
    return nn.Sequential(*(p.module() for p in parts), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(features, 1000))


def prototxt(net: str) -> str:
    lines = ['layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [1, 3, 224, 224] } } }']

    def layer(kind: str, bottoms: list[str], options: str = "") -> str:
        name = f"{kind}{len(lines)}"
        inputs = " ".join(f'bottom: "{bottom}"' for bottom in bottoms)
        lines.append(f'layer {{ name: "{name}" type: "{kind}" {inputs} top: "{name}" {options} }}')
        return name

    def add(top: str, parts: list[Part] | list[Unit]) -> str:
        for p in parts:
            if isinstance(p, Block):
                top = layer("ReLU", [layer("Eltwise", [add(top, p.shortcut), add(top, p.body)])])
            elif isinstance(p, MaxPool):
                top = layer("Pooling", [top], "pooling_param { kernel_size: 3 stride: 2 }")
            else:
                shape = f"num_output: {p.outputs} kernel_size: {p.kernel} stride: {p.stride} pad: {p.kernel // 2}"
                rest = f'group: {p.groups} bias_term: false weight_filler {{ type: "xavier" }}'
                top = layer("Convolution", [top], f"convolution_param {{ {shape} {rest} }}")
                # Untrained statistics are 0, so this eps gives PyTorch's starting variance of 1.
                top = layer("BatchNorm", [top], "batch_norm_param { eps: 1 }")
                top = layer("Scale", [top], "scale_param { bias_term: true }")
                top = layer("ReLU", [top]) if p.relu else top
        return top

    pooled = layer("Pooling", [add("x", NETS[net]()[0])], "pooling_param { pool: AVE global_pooling: true }")
    layer("InnerProduct", [pooled], 'inner_product_param { num_output: 1000 weight_filler { type: "xavier" } }')
    return "\n".join(lines) + "\n"
