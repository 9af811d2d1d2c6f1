"""A camera's pictures to velocities on the ground, without the camera's own shake."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.pipeline.flow import Flow, evenly_lit, flow_size
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.shake import Shake, Sway

PATCH_PX = 10  # of the flow's picture: shake is fitted to the mean flow in each patch
LEAST_TEXTURE = 3.0  # grey levels between neighbouring pixels; the flow of a blank wall or the sky is a guess
COARSEST_M = 0.5  # with more ground under a pixel, the flow's noise would pass for turbulence
NOBODY = 0.05  # people in a patch and those around it


class Motion:
    def __init__(self, footprint: Footprint) -> None:
        self._footprint, self._flow, self._sway = footprint, Flow(), Sway()
        coarseness = np.linalg.norm(footprint.metres_per_pixel, axis=(1, 2))
        in_zones = footprint.places.to_zones.sum(axis=0) > 0
        self.size = width, height = flow_size(footprint.camera.size, np.nanmax(coarseness[in_zones], initial=0))
        self._too_coarse = ~(coarseness * footprint.camera.size[0] / width <= COARSEST_M)
        self._patches = columns, rows = width // PATCH_PX, height // PATCH_PX
        self._metres = np.asarray(footprint.metres_per_pixel * footprint.camera.size / self.size, np.float32)
        across, down = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
        centres = np.column_stack([across.ravel() * 2 - 1, (down.ravel() * 2 - 1) * height / width])
        # What lies beyond the zones, up to the sky, is no steadier than their far end.
        metres = np.linalg.norm(self._metres, axis=1)
        pixels_per_metre = 1 / np.fmin(metres, np.nanmax(metres[in_zones], axis=0, initial=1e-3))
        self._shake = Shake(centres, self._pooled(self._as_blocks(pixels_per_metre)).reshape(-1, 2))
        self._empty = np.zeros(columns * rows, bool)
        self._crowd_metres = np.zeros_like(self._metres)

    def set_people(self, people: Array) -> None:
        """Where the network last saw heads: a value for each block."""
        heads = self._pooled(self._as_blocks(people)) * len(people) / len(self._empty)
        # Bodies reach further below a head than beside it.
        self._empty = cv2.boxFilter(heads, -1, (3, 5), anchor=(1, 3), normalize=False).ravel() < NOBODY
        measured = people * self._footprint.places.to_cells.sum(axis=0)
        self._crowd_metres = np.nan_to_num(self._metres) * (measured / max(measured.sum(), 1))[:, None, None]

    def __call__(self, t_s: float, luma: Picture) -> Points | None:
        """m/s at each block, from a picture of `size`. None if there is no earlier picture to compare with."""
        picture = evenly_lit(luma)
        if (measured := self._flow(t_s, picture)) is None:
            return None
        flow, span_s = measured
        shake, vouched = self._shake(t_s, self._pooled(flow).reshape(-1, 2), self._textured(picture), self._empty)
        blocks: Points = cv2.resize(flow, self._footprint.blocks, interpolation=cv2.INTER_AREA).reshape(-1, 2)
        removed = np.zeros(2)
        if shake is not None:
            shake = self._spread_over_blocks(shake)
            blocks -= shake
            if not vouched:
                removed = np.einsum("nij,nj->i", self._crowd_metres, shake) / -span_s
        velocity = (self._metres[..., 0] * blocks[:, :1] + self._metres[..., 1] * blocks[:, 1:]) / -span_s
        velocity[self._too_coarse] = np.nan
        return np.asarray(velocity + self._sway(t_s, removed), np.float32)

    def _textured(self, picture: Picture) -> Array:
        across, down = cv2.absdiff(picture[:, 1:], picture[:, :-1]), cv2.absdiff(picture[1:], picture[:-1])
        return np.asarray(np.minimum(self._pooled(across), self._pooled(down)).ravel() >= LEAST_TEXTURE)

    def _as_blocks(self, values: Array) -> Array:
        return values.reshape(*self._footprint.blocks[::-1], -1).astype(np.float32)

    def _spread_over_blocks(self, patch_flow: Points) -> Points:
        image = patch_flow.reshape(*self._patches[::-1], 2).astype(np.float32)
        return cv2.resize(image, self._footprint.blocks).reshape(-1, 2)

    def _pooled(self, image: Array) -> Array:
        return cv2.resize(image, self._patches, interpolation=cv2.INTER_AREA)
