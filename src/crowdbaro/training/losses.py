"""How wrong a batch of density maps is. Both take (batch, rows, columns) of people in each cell."""

import torch
from torch import Tensor
from torch.nn import functional

BLOCK_CELLS = (2, 4, 8)
CROWDED = 30  # people in a crop


def poisson_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Poisson deviance in each cell, which is unbiased, plus the absolute miscount in blocks and in the whole crop.

    A crowded crop is weighted down by the root of its count, or it would drown the sparse and empty ones.
    """
    error = predicted - target
    deviance = (error + torch.xlogy(target, target) - target * torch.log(predicted + 1e-7)).sum((1, 2))
    blocks = [functional.avg_pool2d(error[:, None], cells, ceil_mode=True, divisor_override=1) for cells in BLOCK_CELLS]
    miscounts = [block.abs().sum((1, 2, 3)) for block in blocks] + [error.sum((1, 2)).abs()]
    people = (predicted.detach() + target).sum((1, 2)) / 2
    return ((deviance + torch.stack(miscounts).mean(0)) / (people + CROWDED).sqrt()).mean()


def mse_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """The CSRNet paper's loss: the squared error of each cell, summed over the crop."""
    return (predicted - target).square().sum((1, 2)).mean()


LOSSES = {"poisson": poisson_loss, "mse": mse_loss}
