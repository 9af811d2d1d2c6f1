"""MobileNetV4-Conv-Small without its classifier (Qin et al., 2024), the front end of csrnet-lite.

Attribute names follow the published ImageNet checkpoint, so that it loads as it is.
"""

import torch
from torch import Tensor, nn

CHECKPOINT = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
CHANNELS = (64, 96, 128)  # at strides 8, 16 and 32


class StridedDepthwise(nn.Conv2d):
    """Stays in float32 on a CPU, where its bfloat16 gradient is twenty times slower."""

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float()).to(features.dtype)


class ConvNorm(nn.Sequential):
    """A convolution that keeps the picture's size (but for its stride), batch norm and a ReLU."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        dilation: int = 1,
        groups: int = 1,
        relu: bool = True,
        norm_name: str = "bn",
    ) -> None:
        super().__init__()
        kind = StridedDepthwise if groups > 1 and stride > 1 else nn.Conv2d
        self.conv = kind(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, groups, bias=False)
        self.add_module(norm_name, nn.BatchNorm2d(outputs))
        if relu:
            self.relu = nn.ReLU(inplace=True)


class Bottleneck(nn.Sequential):
    """The universal inverted bottleneck. A kernel of 0 leaves that depthwise convolution out."""

    def __init__(self, inputs: int, outputs: int, wide: int, first: int, middle: int, stride: int = 1) -> None:
        super().__init__()
        if first:
            self.dw_start = ConvNorm(inputs, inputs, first, groups=inputs, relu=False)
        self.pw_exp = ConvNorm(inputs, wide)
        if middle:
            self.dw_mid = ConvNorm(wide, wide, middle, stride, groups=wide)
        self.pw_proj = ConvNorm(wide, outputs, relu=False)
        self.residual = stride == 1

    def forward(self, features: Tensor) -> Tensor:
        result: Tensor = super().forward(features)  # type: ignore[no-untyped-call]
        return features + result if self.residual else result


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv_stem = nn.Conv2d(3, 32, 3, 2, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(32)
        self.blocks = nn.ModuleList(
            [
                nn.Sequential(ConvNorm(32, 32, 3, 2, norm_name="bn1"), ConvNorm(32, 32, norm_name="bn1")),
                nn.Sequential(ConvNorm(32, 96, 3, 2, norm_name="bn1"), ConvNorm(96, 64, norm_name="bn1")),
                nn.Sequential(
                    Bottleneck(64, 96, 192, 5, 5, stride=2),
                    *(Bottleneck(96, 96, 192, 0, 3) for _ in range(4)),
                    Bottleneck(96, 96, 384, 3, 0),
                ),
                nn.Sequential(
                    Bottleneck(96, 128, 576, 3, 3, stride=2),
                    Bottleneck(128, 128, 512, 5, 5),
                    Bottleneck(128, 128, 512, 0, 5),
                    Bottleneck(128, 128, 384, 0, 5),
                    Bottleneck(128, 128, 512, 0, 3),
                    Bottleneck(128, 128, 512, 0, 3),
                ),
            ]
        )

    def costly_layers(self) -> list[nn.Module]:
        """The stem and the depthwise kernels: 5% of the weights, whose gradients would take half of a CPU's time."""
        depthwise = [layer for layer in self.modules() if isinstance(layer, nn.Conv2d) and layer.groups > 1]
        return [self.conv_stem, self.bn1, *depthwise]

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine = self.blocks[1](self.blocks[0](self.bn1(self.conv_stem(pictures)).relu_()))
        middle = self.blocks[2](fine)
        return fine, middle, self.blocks[3](middle)
