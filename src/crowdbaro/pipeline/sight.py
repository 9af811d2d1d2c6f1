"""Which ground a camera can measure."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import shapely

from crowdbaro.calibration.camera import Camera, at_height
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.field import Overlap
from crowdbaro.core.grid import CELL_M
from crowdbaro.core.ground import Ground
from crowdbaro.core.observation import View

MIN_PIXELS_PER_METRE = 15  # a head of three pixels
MIN_SLANT_DEG = 4  # any flatter, and heads hide those behind them
THIRDS = np.stack(np.meshgrid(*[np.array([-1, 0, 1]) / 3] * 2), axis=-1).reshape(-1, 2)
Masks = Sequence[Sequence[Sequence[float]]]


class UnseenError(Exception):
    """The camera measures no ground of any zone."""


class Reach:
    """Where a camera's heads are in view and large enough."""

    def __init__(self, camera: Camera, head_height_m: float, masks: Masks = ()) -> None:
        """`masks` are polygons of pixels in which nothing is measured."""
        self.camera, self.height_m, self._masks = camera, head_height_m, masks
        self._masked = shapely.union_all([shapely.Polygon(corners) for corners in masks])
        self._foot = camera.position[:2]
        self._reach_m = (camera.position[2] - head_height_m) / np.tan(np.radians(MIN_SLANT_DEG))

    def bound(self) -> shapely.Geometry:
        """A shape that holds all that it sees, with room to spare."""
        away = self.camera.locate(centres((32, 128), self.camera.size), self.height_m) - self._foot
        away = away[np.isfinite(away).all(axis=1)]
        away *= np.minimum(1, self._reach_m / np.linalg.norm(away, axis=1, keepdims=True).clip(1e-6))
        return shapely.convex_hull(shapely.multipoints(away + self._foot)).buffer(1 + np.abs(away).max(initial=0) / 5)

    def sees(self, world: Points) -> Array:
        pixels = self.pixels(world)
        inside = ((pixels >= 0) & (pixels <= self.camera.size)).all(axis=-1)
        return np.asarray(inside & self.in_range(world) & ~self._is_masked(pixels))

    def in_range(self, world: Points) -> Array:
        large_enough = self.pixels_per_metre(world) >= MIN_PIXELS_PER_METRE
        return np.asarray(large_enough & (np.linalg.norm(world - self._foot, axis=-1) <= self._reach_m))

    def pixels(self, world: Points) -> Points:
        return self.camera.project(at_height(world, self.height_m))

    def pixels_per_metre(self, world: Points) -> Array:
        return self.camera.pixels_per_metre(at_height(world, self.height_m))

    def slant(self, world: Points) -> Array:
        """The sine of the angle at which the camera looks down on these heads."""
        drop_m = self.camera.position[2] - self.height_m
        return np.asarray(drop_m / np.hypot(np.linalg.norm(world - self._foot, axis=-1), drop_m))

    def metres_per_pixel(self, pixels: Points) -> Array:
        """(pixels, world axis, pixel axis)."""
        here, *steps = (self.camera.locate(pixels + step, self.height_m) for step in np.eye(3, 2, -1))
        return np.stack([step - here for step in steps], axis=-1)

    def mask(self, size: tuple[int, int], margin_px: int = 0) -> Array:
        """The masked pixels of the picture at `size`, and those within a margin of them."""
        canvas = np.zeros(size[::-1], np.uint8)
        for corners in self._masks:
            scaled = np.multiply(corners, np.divide(size, self.camera.size)).clip(-1e6, 1e6)
            cv2.fillPoly(canvas, [scaled.round().astype(np.int32)], 1)
        return np.asarray(cv2.dilate(canvas, np.ones((2 * margin_px + 1,) * 2, np.uint8)) > 0)

    def _is_masked(self, pixels: Points) -> Array:
        return np.asarray(shapely.contains_xy(self._masked, pixels[..., 0], pixels[..., 1]))


class Sight(Reach):
    """And which of a site's ground that is."""

    def __init__(self, camera: Camera, ground: Ground, head_height_m: float, masks: Masks = ()) -> None:
        super().__init__(camera, head_height_m, masks)
        self.ground = ground

    @cached_property
    def view(self) -> View:
        """Raises UnseenError. Ground that weighs on no zone is left out, since nothing is counted there."""
        ground = self.ground
        near, grid = ground.grid.patch(self._foot - self._reach_m, self._foot + self._reach_m)
        nodes = grid.node(np.flatnonzero(ground.matters[near]))
        visible = nodes[self.sees(nodes)]
        if not np.isin(ground.grid.nearest_cell(visible), ground.touched.cells).any():
            raise UnseenError
        patch, grid = ground.grid.patch(visible.min(axis=0) - 2 * CELL_M, visible.max(axis=0) + 2 * CELL_M)
        seen = self.sees(grid.nodes()[:, :, None] + THIRDS * CELL_M).mean(axis=-1, dtype=np.float32)
        detail = np.nan_to_num(self.pixels_per_metre(grid.nodes())).clip(0, 100) ** 2
        return View(ground, patch, grid, seen * ground.matters[patch], detail)

    def shares(self) -> dict[str, float]:
        """How much it measures of each zone that it measures any of."""
        try:
            coverage = Overlap(self.ground, [self.view]).coverage.tolist()
        except UnseenError:
            return {}
        return {zone: share for zone, share in zip(self.ground.zones, coverage, strict=False) if share}

    def measured_at(self, pixels: Points) -> Points:
        """Where the heads at these pixels stand. NaN for those that aren't measured."""
        world, grid = self.camera.locate(pixels, self.height_m), self.view.grid
        kept = grid.holds(world) & self.in_range(world) & ~self._is_masked(pixels)
        kept[kept] = self.ground.matters[self.view.patch].take(grid.nearest_cell(world[kept]))
        world[~kept] = np.nan
        return world


def centres(shape: Sequence[int], size: Sequence[float]) -> Points:
    """The middle of each tile, row by row, of a picture of `size` that is cut into `shape`'s columns and rows."""
    return np.asarray((np.stack(np.meshgrid(*map(np.arange, shape)), axis=-1).reshape(-1, 2) + 0.5) * size / shape)


def tile_of(pixels: Points, shape: Sequence[int], size: Sequence[float]) -> Array:
    """The index among `centres` of the tile that each pixel is in, or is nearest to."""
    column, row = np.moveaxis((np.nan_to_num(pixels) * shape / size).clip(0, np.subtract(shape, 1)).astype(int), -1, 0)
    return np.asarray(row * shape[0] + column)
