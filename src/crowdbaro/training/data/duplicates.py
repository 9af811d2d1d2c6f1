"""Near copies among pictures, by the perceptual distance that NWPU-Crowd was cleaned with.

The distance is the mean squared difference of VGG-16's activations at 224×224, summed over the last one of each of
its five blocks. Those are six million numbers a picture, so each is folded, with random signs, into a short sketch
whose distances are the same to within about 2%. Pixels go in as 0 to 1: on that scale the paper's cut of 5 lies
between copies and strangers.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.models.pictures import resized
from crowdbaro.training.networks import CSRNet, fast_bfloat16, imagenet_weights, vgg_layers

SIDE = 224
SKETCH = 7168  # divides every block's size


class Sketcher:
    def __init__(self, pretrained: bool = True) -> None:
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._layers = nn.Sequential(*vgg_layers(5), nn.MaxPool2d(2))
        if pretrained:
            weights = imagenet_weights(CSRNet.checkpoint)
            self._layers.load_state_dict({name: weights[f"features.{name}"] for name in self._layers.state_dict()})
        self._layers.to(self._device, torch.bfloat16 if fast_bfloat16(self._device) else torch.float32)
        signs = torch.randint(2, (64 * SIDE * SIDE,), generator=torch.Generator().manual_seed(0)) * 2.0 - 1
        self._signs = signs.to(self._device)

    @torch.inference_mode()
    def __call__(self, picture: Picture) -> Array:
        pixels = torch.from_numpy(resized(picture, (SIDE, SIDE)) / 255)
        features, sketches = pixels[None].permute(0, 3, 1, 2).to(next(self._layers.parameters())), []
        for layer in self._layers:
            if isinstance(layer, nn.MaxPool2d):
                flat = features.permute(0, 2, 3, 1).flatten()
                sketches.append((flat * self._signs[: len(flat)]).view(-1, SKETCH).sum(dim=0) / len(flat) ** 0.5)
            features = layer(features)
        return torch.cat(sketches).cpu().numpy()


def near_pairs(sketches: Mapping[str, Array], cut: float) -> list[tuple[str, str, float]]:
    """The names and the distance of each pair nearer than `cut`, nearest first."""
    names, stacked = list(sketches), np.array(list(sketches.values())).reshape(-1, 5 * SKETCH)
    lengths = (stacked**2).sum(axis=1)
    distances = (lengths[:, None] + lengths - 2 * stacked @ stacked.T).clip(0)
    pairs = [(names[a], names[b], float(distances[a, b])) for a, b in np.argwhere(np.triu(distances < cut, 1))]
    return sorted(pairs, key=lambda pair: pair[2])
