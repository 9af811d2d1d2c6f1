"""Score a network in training on the pictures that were held out."""

import numpy as np
import torch

from crowdbaro.models.pictures import resized
from crowdbaro.training.batches import SplitSource
from crowdbaro.training.data.datasets import Sample
from crowdbaro.training.networks import Network, fast_bfloat16


def validation_errors(network: Network, sources: list[SplitSource]) -> dict[str, float]:
    """Each source's mean absolute error, in people for each picture."""
    return {
        str(split.source.path): float(np.mean([abs(_miscount(network, sample)) for sample in split.validation]))
        for split in sources
        if split.validation
    }


def overall_error(errors: dict[str, float], sources: list[SplitSource]) -> float:
    """One figure to pick a checkpoint by: the mean of the errors, each over its source's `typical_error`."""
    scales = {str(split.source.path): split.source.typical_error for split in sources}
    weighed = [error / scale for path, error in errors.items() if (scale := scales[path])]
    return float(np.mean(weighed or list(errors.values())))


@torch.no_grad()
def _miscount(network: Network, sample: Sample) -> float:
    picture = sample.read()
    pixels = torch.from_numpy(resized(picture, network.info.still_size(picture.shape[1::-1])))[None].to(
        network.mean.device
    )
    with torch.autocast(pixels.device.type, torch.bfloat16, enabled=fast_bfloat16(pixels.device)):
        return float(network(pixels).sum()) - len(sample.labels().heads)
