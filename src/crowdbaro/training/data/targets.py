"""Head points to the density map that a network should give."""

from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtr

from crowdbaro.core.arrays import Array, Points
from crowdbaro.training.data.datasets import Sample

NEIGHBOURS = 3
SPREAD = 0.3
SHARPEST_PX = 0.5  # for heads that were labelled on top of one another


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


def whole_target(heads: Points, size: tuple[int, int], stride: int, sigma_px: tuple[float, float]) -> Array:
    """The target of a whole picture. `sigma_px` limits the adaptive kernel; the same twice gives a fixed one."""
    return density_target(heads, np.clip(adaptive_sigmas(heads), *sigma_px), size, stride)


def write_target(sample: Sample, path: Path, stride: int, sigma_px: float | None = None) -> None:
    """A float TIFF. Without `sigma_px` the kernel is geometry-adaptive, and at most a quarter of the picture."""
    size = sample.read().shape[1::-1]
    limits = (sigma_px, sigma_px) if sigma_px else (SHARPEST_PX, min(size) / 4)
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(".tiff", whole_target(sample.labels().heads, size, stride, limits))[1].tofile(path)
