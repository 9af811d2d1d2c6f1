"""Head points to the density map that a network should give."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

from crowdbaro.core.arrays import Array, Points

NEIGHBOURS = 3
SPREAD = 0.3


def adaptive_sigmas(heads: Points) -> Array:
    """0.3 times the mean distance to three neighbours, in pixels. Infinite for a head that has fewer."""
    distances, _ = KDTree(heads).query(heads, k=NEIGHBOURS + 1)
    return np.asarray(SPREAD * distances[:, 1:].mean(axis=1))


def density_target(heads: Points, sigmas: Array, size: tuple[int, int], stride: int) -> Array:
    """People in each stride-by-stride cell of a picture of `size`. Every head adds exactly 1, at borders too."""
    across, down = (_cell_shares(heads[:, axis], sigmas, size[axis], stride) for axis in (0, 1))
    return np.asarray(down.T @ across, np.float32)


def _cell_shares(centres: Array, sigmas: Array, length: int, stride: int) -> Array:
    edges = np.arange(0, length + stride, stride)
    shares = np.diff(ndtr((edges - np.clip(centres, 0, length)[:, None]) / sigmas[:, None]), axis=1)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
