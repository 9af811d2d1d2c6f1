"""A camera's picture in grey, with the ground's density laid over it."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.frame import Frame
from crowdbaro.core.grid import CELL_M
from crowdbaro.core.observation import Observation
from crowdbaro.core.palette import severity, tint
from crowdbaro.pipeline.pixels import scaled
from crowdbaro.pipeline.sight import Sight, centres

WIDTH = 720
STEP_PX = 4
OPACITY = 0.6  # of the palette's, so that people show through
HATCH_PX = 12


class HeatMap:
    def __init__(self, sight: Sight, limits: Array) -> None:
        """`limits` are the site's grids of warning and critical density."""
        self._limits = limits[:, *sight.view.patch]
        self._sight, self.size = sight, (WIDTH, max(STEP_PX, WIDTH * sight.camera.size[1] // sight.camera.size[0]))

    def __call__(self, frame: Frame, observation: Observation) -> bytes:
        """A JPEG. What the camera doesn't measure is dimmed and hatched."""
        grids = severity(observation.fields[0], *self._limits), observation.places.view.seen
        severities, seen = map(self._in_picture, grids)
        colours = cv2.resize(tint(severities), self.size)
        grey, opacity = (
            cv2.cvtColor(scaled(frame.planes[0], self.size), cv2.COLOR_GRAY2BGR),
            colours[..., 3] * np.float32(OPACITY / 255),
        )
        picture = cv2.blendLinear(cv2.cvtColor(colours, cv2.COLOR_BGRA2BGR), grey, opacity, 1 - opacity)
        hatch(picture, grey, cv2.resize(seen, self.size) < 0.25)
        return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()

    @cached_property
    def _cells(self) -> Array:
        """For each small square of the picture, its (column, row) in the view's grid."""
        shape = self.size[0] // STEP_PX, self.size[1] // STEP_PX
        world = self._sight.measured_at(centres(shape, self._sight.camera.size))
        world[~self._sight.ground.can_hold_a_head(world)] = np.nan
        steps = np.nan_to_num((world - self._sight.view.grid.origin) / CELL_M, nan=-9)
        return steps.reshape(*shape[::-1], 2).astype(np.float32)

    def _in_picture(self, grid: Array) -> Array:
        return cv2.remap(grid.astype(np.float32), self._cells[..., 0], self._cells[..., 1], cv2.INTER_LINEAR)


def hatch(picture: Picture, plain: Picture, unmeasured: Array) -> None:
    cv2.copyTo(cv2.addWeighted(plain, 0.5, _stripes(unmeasured.shape), 1, 0), unmeasured.view(np.uint8), picture)


@lru_cache(8)
def _stripes(shape: tuple[int, int]) -> Picture:
    return np.dstack([(np.add.outer(*map(np.arange, shape)) % HATCH_PX == 0) * np.uint8(50)] * 3)
