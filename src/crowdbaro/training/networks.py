"""The counting networks. Each maps RGB bytes, (batch, height, width, 3), to people per output cell."""

from itertools import pairwise
from typing import ClassVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from crowdbaro.models.assembly import hub_file
from crowdbaro.models.model import ModelInfo
from crowdbaro.training import mobilenet
from crowdbaro.training.mobilenet import ConvNorm
from crowdbaro.training.recipe import NetworkName

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_STD = (58.395, 57.12, 57.375)
VGG_BLOCKS = ((3, 64, 64), (64, 128, 128), (128, 256, 256, 256), (256, 512, 512, 512), (512, 512, 512, 512))
PIXELS_PER_METRE = 70  # puts heads at about 14 pixels, the middle of what training shows
START_LOGIT = -4.0  # 0.02 people a cell, about the training pictures' mean


class Network(nn.Module):
    """What the networks share: normalising on the way in, and counts that can't be negative on the way out."""

    name: ClassVar[NetworkName]
    stride: ClassVar[int] = 8
    size_multiple: ClassVar[int]
    checkpoint: ClassVar[str]
    checkpoint_prefix: ClassVar[str] = ""
    longest_side: int | None = None  # that its training pictures were shrunk to
    front_untouched = False  # it is still the checkpoint's, so a file need only name it
    front: nn.Module
    mean: Tensor
    gain: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1), persistent=False)
        self.register_buffer("gain", 1 / torch.tensor(IMAGENET_STD).view(1, 3, 1, 1), persistent=False)
        self.output = nn.Conv2d(channels, 1, 1)
        self.output.bias = nn.Parameter(torch.tensor([START_LOGIT]))

    def features(self, pictures: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.features((pixels.to(self.mean.dtype).permute(0, 3, 1, 2) - self.mean) * self.gain)
        return self.people(self.output(features).float()[:, 0])

    def people(self, logits: Tensor) -> Tensor:
        return functional.softplus(logits)

    @property
    def info(self) -> ModelInfo:
        return ModelInfo(
            name=self.name,
            stride=self.stride,
            size_multiple=self.size_multiple,
            pixels_per_metre=PIXELS_PER_METRE,
            longest_side=self.longest_side,
        )

    def kept_layers(self) -> list[nn.Module]:
        """The part of a pretrained front end that stays as it is when the rest is tuned."""
        return []

    def load_imagenet_front(self) -> None:
        weights = imagenet_weights(self.checkpoint)
        self.front.load_state_dict({name: weights[self.checkpoint_prefix + name] for name in self.front.state_dict()})


class CSRNet(Network):
    """Li, Zhang and Chen, CVPR 2018: VGG-16's first ten convolutions, then six dilated ones."""

    name = "csrnet"
    size_multiple = 8
    checkpoint = "timm/vgg16.tv_in1k"
    checkpoint_prefix = "features."

    def __init__(self) -> None:
        super().__init__(64)
        self.front = nn.Sequential(*vgg_layers(4))
        self.back = nn.Sequential(*_convolutions(512, 512, 512, 512, 256, 128, 64, dilation=2))
        self.output.weight.data *= 0.01  # VGG's features are large, and would start it at thousands of people

    def features(self, pictures: Tensor) -> Tensor:
        result: Tensor = self.back(self.front(pictures))
        return result


class CSRNetLite(Network):
    """A MobileNetV4 front end and a dilated back end, with the front's finest features added for small heads."""

    name = "csrnet-lite"
    size_multiple = 32
    checkpoint = mobilenet.CHECKPOINT
    front: mobilenet.MobileNet

    def __init__(self) -> None:
        super().__init__(48)
        fine, middle, coarse = mobilenet.CHANNELS
        self.front = mobilenet.MobileNet()
        self.from_coarse = ConvNorm(coarse, middle, relu=False)
        self.back = nn.Sequential(
            ConvNorm(middle, 96, 3),
            ConvNorm(96, 96, 3, dilation=2),
            ConvNorm(96, fine, 3, dilation=2, relu=False),
        )
        self.blend = nn.Sequential(ConvNorm(fine, 48, 3), ConvNorm(48, 48))

    def features(self, pictures: Tensor) -> Tensor:
        fine, middle, coarse = self.front(pictures)
        context = self.back(middle + _doubled(self.from_coarse(coarse)))
        result: Tensor = self.blend(fine + _doubled(context))
        return result

    def kept_layers(self) -> list[nn.Module]:
        return self.front.costly_layers()


NETWORKS: dict[str, type[CSRNet | CSRNetLite]] = {network.name: network for network in (CSRNet, CSRNetLite)}


def imagenet_weights(checkpoint: str) -> dict[str, Tensor]:
    return load_file(hub_file(checkpoint))


def fast_bfloat16(device: torch.device) -> bool:
    """Without its own instructions a CPU emulates bfloat16, many times slower than float32."""
    return device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()


def vgg_layers(blocks: int) -> list[nn.Module]:
    """VGG-16's first blocks, with pooling between them."""
    return [layer for channels in VGG_BLOCKS[:blocks] for layer in (nn.MaxPool2d(2), *_convolutions(*channels))][1:]


def _convolutions(*channels: int, dilation: int = 1) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(channels):
        convolution = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
        nn.init.kaiming_normal_(convolution.weight)
        layers += [convolution, nn.ReLU(inplace=True)]
    return layers


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")
