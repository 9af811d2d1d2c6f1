"""Cut the measured part of a picture into strips, each zoomed to the size of head that the network knows."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.grid import CELL_M
from crowdbaro.models.model import ModelInfo
from crowdbaro.pipeline.sight import THIRDS, Sight, centres

ZOOM_RANGE = 3.0  # between a strip's nearest heads and its furthest
MAX_ZOOM = 2.0
USUAL_SLANT, STEEP_SLANT = 0.36, 0.5  # sines
MAX_ENLARGED_PIXELS = 2_000_000
CONTEXT_PX = np.array([[16, 24], [16, 40]])  # the network's pixels around a strip: a body is mostly below its head


@dataclass(frozen=True, eq=False)
class Strip:
    crop: Points  # its top left and bottom right, in the camera's pixels
    size: tuple[int, int]  # at which the network sees it
    own: Points  # the box within `crop` that it answers for
    stride: int

    @cached_property
    def block_px(self) -> Points:
        return np.asarray(np.ptp(self.crop, axis=0) * self.stride / self.size)

    @cached_property
    def pixels(self) -> Points:
        """The middle of each block of the network's output."""
        return np.asarray(
            self.crop[0] + centres([side // self.stride for side in self.size], np.ptp(self.crop, axis=0))
        )

    @cached_property
    def shares(self) -> Array:
        """Of each block, that lies in `own`. So nobody on a seam is counted twice."""
        low, high = ((edge - self.pixels) / self.block_px + 0.5 for edge in self.own)
        return np.asarray((high.clip(0, 1) - low.clip(0, 1)).prod(axis=1), np.float32)


def strips_of(sight: Sight, model: ModelInfo) -> list[Strip]:
    view, size = sight.view, np.array(sight.camera.size)
    nodes = view.grid.node(np.flatnonzero(view.seen * view.ground.walkable[view.patch]))
    world = (nodes[:, None] + THIRDS * CELL_M * 3).reshape(-1, 2)
    # The flatter the view, the closer heads are packed in the picture, and the larger they must be to be told apart.
    packing = np.sqrt(USUAL_SLANT / sight.slant(world).clip(max=STEEP_SLANT))
    pixels, zooms = sight.pixels(world).clip(0, size), packing * model.pixels_per_metre / sight.pixels_per_metre(world)
    seen = sight.sees(world)
    near = np.repeat(seen.reshape(len(nodes), -1).any(axis=1), len(THIRDS)) & np.isfinite(pixels[:, 0] + zooms)
    most = np.clip(np.sqrt(MAX_ENLARGED_PIXELS / np.ptp(pixels[near], axis=0).clip(1).prod()), 1, MAX_ZOOM)
    axis, edges = _edges(pixels[seen], zooms[seen], most)
    strips = []
    for start, end in pairwise([0, *edges, size[axis]]):
        within = (pixels[:, axis] >= start) & (pixels[:, axis] <= end)
        if (within & seen).any():
            own = np.array([pixels[within & near].min(axis=0), pixels[within & near].max(axis=0)])
            own[:, axis] = start or own[0, axis], end if end < size[axis] else own[1, axis]
            zoom = np.sqrt(np.percentile(zooms[within & seen], [2, 98]).prod())
            strips.append(_strip(own, min(zoom, most), size, model))
    return strips


def _edges(pixels: Points, zooms: Array, most: float) -> tuple[int, Array]:
    """The picture's axis along which heads change their size most, and where along it to cut."""
    offsets, scales = pixels - pixels.mean(axis=0), 1 / zooms
    slopes = scales @ offsets / (offsets**2).sum(axis=0).clip(1e-9)
    axis = int((abs(slopes) * offsets.std(axis=0)).argmax())
    ends = (scales.mean() + slopes[axis] * np.array([offsets[:, axis].min(), offsets[:, axis].max()])).clip(1 / most)
    count = max(1, int(np.ceil(abs(np.log(ends[1] / ends[0])) / np.log(ZOOM_RANGE))))
    cuts = np.geomspace(ends[0], ends[1], count + 1)[1:-1]
    return axis, (cuts - scales.mean()) / slopes[axis] + pixels[:, axis].mean()


def _strip(own: Points, zoom: float, size: Array, model: ModelInfo) -> Strip:
    """The crop grows to a size that the network takes, as far as the picture allows."""
    crop = (own + CONTEXT_PX * [[-1], [1]] / zoom).clip(0, size)
    extent = np.ptp(crop, axis=0)
    extent = np.maximum(extent, np.array(model.input_size(extent, zoom)) / zoom).clip(max=size)
    corner = (crop.mean(axis=0) - extent / 2).clip(0, size - extent)
    crop = np.array([np.floor(corner / 2), np.ceil((corner + extent) / 2)]) * 2  # colour comes for pairs of pixels
    return Strip(crop.clip(0, size), model.input_size(extent, zoom), own, model.stride)
