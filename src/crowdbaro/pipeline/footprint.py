"""What one camera measures: which ground, at what picture size, and where each block of pixels lands."""

import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.grid import CELL_M
from crowdbaro.core.ground import Ground
from crowdbaro.core.observation import Places, View
from crowdbaro.models.model import MAX_SIDE, ModelInfo

MIN_PIXELS_PER_METRE = 15  # a head of three pixels
MIN_SLANT_DEG = 4  # any flatter, and heads hide those behind them
MAX_NETWORK_PIXELS = 700_000
MAX_ZOOM = 1.5
THIRDS = np.stack(np.meshgrid(*[np.array([-1, 0, 1]) / 3] * 2), axis=-1).reshape(-1, 2)


class UnseenError(Exception):
    """The camera measures no ground of any zone."""


class Footprint:
    def __init__(self, camera: Camera, ground: Ground, model: ModelInfo, head_height_m: float) -> None:
        self.camera, self._height_m = camera, head_height_m
        self.view = self._view(ground)
        self.network_size = self._network_size(model)
        self.blocks = (self.network_size[0] // model.stride, self.network_size[1] // model.stride)  # columns, rows
        block_px = np.array(camera.size) / self.blocks
        self.pixels = (np.stack(np.meshgrid(*map(np.arange, self.blocks)), axis=-1).reshape(-1, 2) + 0.5) * block_px
        # A far block covers metres of ground, so each is spread over nine points.
        samples = camera.locate(self.pixels[:, None] + THIRDS * block_px, head_height_m)
        samples[~self._in_range(samples)] = np.nan
        self.places = Places(self.view, samples)
        self.world = camera.locate(self.pixels, head_height_m)
        steps = [camera.locate(self.pixels + step, head_height_m) - self.world for step in np.eye(2)]
        self.metres_per_pixel = np.stack(steps, axis=-1)  # (blocks, world axis, pixel axis)

    def _view(self, ground: Ground) -> View:
        nodes = ground.grid.nodes()
        visible = nodes[self._sees(nodes)]
        if not len(visible):
            raise UnseenError
        patch, grid = ground.grid.patch(visible.min(axis=0) - 2 * CELL_M, visible.max(axis=0) + 2 * CELL_M)
        seen = self._sees(nodes[patch][:, :, None] + THIRDS * CELL_M).mean(axis=-1).astype(np.float32)
        detail = self.camera.pixels_per_metre(self._heads(nodes[patch])).clip(0, 100) ** 2
        return View(ground, patch, grid, seen, detail)

    def _network_size(self, model: ModelInfo) -> tuple[int, int]:
        """Show the network the zones' furthest heads at the size that it counts best, as far as the cost allows.

        It undercounts heads that are too small, and minds much less those that are too large.
        """
        ground, size = self.view.ground, self.camera.size
        nodes = ground.grid.node(np.concatenate([zone.cells for zone in ground.zones.values()]))
        nodes = nodes[self._sees(nodes)]
        if not len(nodes):
            raise UnseenError
        wanted = model.pixels_per_metre / float(self.camera.pixels_per_metre(self._heads(nodes)).min())
        return model.input_size(
            size, min(wanted, MAX_ZOOM, (MAX_NETWORK_PIXELS / (size[0] * size[1])) ** 0.5, MAX_SIDE / max(size))
        )

    def _sees(self, world: Points) -> Array:
        pixels = self.camera.project(self._heads(world))
        return np.asarray(((pixels >= 0) & (pixels <= self.camera.size)).all(axis=-1) & self._in_range(world))

    def _in_range(self, world: Points) -> Array:
        *foot, height_m = self.camera.position
        reach_m = (height_m - self._height_m) / np.tan(np.radians(MIN_SLANT_DEG))
        with np.errstate(divide="ignore"):
            large_enough = self.camera.pixels_per_metre(self._heads(world)) >= MIN_PIXELS_PER_METRE
        return np.asarray(large_enough & (np.linalg.norm(world - foot, axis=-1) <= reach_m))

    def _heads(self, world: Points) -> Points:
        return np.concatenate([world, np.full_like(world[..., :1], self._height_m)], axis=-1)
