"""A site's ground: its grid, where people can stand, its zones and its lines."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType

import cv2
import numpy as np
import shapely

from crowdbaro.core.arrays import Array, Grid, Points
from crowdbaro.core.grid import CELL_M, GroundGrid

MARGIN_M = 3.0  # people this far outside a zone still weigh on its edge
LEAN_M = 0.25  # how far a head reaches over a barrier
STRIP_M = 1.0  # a line's flow is that of the people in a strip this deep
NONE: Mapping[str, Points] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Area:
    """A zone, or the strip along a line."""

    cells: Array  # those that its walkable ground touches
    share: Array  # of each of these cells
    core: Array  # the cells whose node is in it or on its edge: its maxima are taken over these


class Runs:
    """Every area's cells end to end, so that one call serves all areas."""

    def __init__(self, cells: list[Array]) -> None:
        self.cells = np.concatenate(cells)
        self.starts = np.cumsum([0, *map(len, cells)])[:-1]

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts, dtype=float)

    def highest(self, grid: Grid) -> Array:
        """NaN only for an area whose every cell is."""
        return np.fmax.reduceat(grid.take(self.cells), self.starts).astype(float)


class Ground:
    def __init__(
        self,
        zones: Mapping[str, shapely.Polygon],
        walkable: shapely.Geometry | None = None,
        lines: Mapping[str, shapely.LineString] = NONE,
        faced: Mapping[str, Points] = NONE,
    ) -> None:
        """Without `walkable`, people can stand anywhere. `faced` is the stage or gate that a zone's crowd faces."""
        strips = [line.buffer(STRIP_M / 2, cap_style="flat") for line in lines.values()]
        shapes = [*zones.values(), *strips]
        self.grid = GroundGrid.around(shapely.MultiPolygon(shapes), MARGIN_M)
        self.walkable = np.ones(self.grid.shape, np.float32) if walkable is None else self.grid.share_inside(walkable)
        self._within_reach = None if walkable is None else walkable.buffer(LEAN_M)
        # Wherever areas are numbered, the zones come first and the lines after them.
        self.areas = [self._area(shape if walkable is None else shape & walkable) for shape in shapes]
        self.zones, self.lines, self.faced = dict(zip(zones, self.areas, strict=False)), list(lines), faced
        self.touched, self.cores = Runs([area.cells for area in self.areas]), Runs([area.core for area in self.areas])
        self._shares = np.concatenate([area.share / area.share.sum() for area in self.areas])
        self._index = shapely.STRtree(shapes)
        # Times a person's velocity, this is what they add to an area's flow: for a line, to its left.
        self.across = np.array([*np.zeros((len(zones), 2)), *map(self._across, lines.values(), strips)])

    @cached_property
    def matters(self) -> Grid:
        """The cells that are near enough to an area to weigh on it."""
        inside = np.zeros(self.grid.shape, np.uint8)
        inside.put(self.touched.cells, 1)
        side = 2 * round(MARGIN_M / CELL_M) - 1
        return np.asarray(cv2.dilate(inside, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))) > 0)

    def share_of_areas(self, values: Array) -> Array:
        """Each area's mean, over its ground, of a value for each cell in `touched`."""
        return self.touched.sums(values * self._shares)

    def can_hold_a_head(self, world: Points) -> Array:
        return (
            np.ones(len(world), bool) if self._within_reach is None else shapely.contains_xy(self._within_reach, world)
        )

    def areas_at(self, world: Points) -> tuple[Array, Array]:
        """Pairs of (a point's index, the index of an area that it is in)."""
        found = [(np.empty(0, int), np.empty(0, int))]
        x, y = world.T
        near = self._index.query(shapely.box(x.min(), y.min(), x.max(), y.max())) if len(world) else []
        for index in near:
            west, south, east, north = (shape := self._index.geometries[index]).bounds
            boxed = np.flatnonzero((x >= west) & (x <= east) & (y >= south) & (y <= north))
            inside = boxed[shapely.intersects_xy(shape, x[boxed], y[boxed])]
            found.append((inside, np.full(len(inside), index)))
        points, areas = zip(*found, strict=True)
        return np.concatenate(points), np.concatenate(areas)

    def _area(self, shape: shapely.Geometry) -> Area:
        patch, local = self.grid.patch(*shapely.bounds(shape).reshape(2, 2))
        share = local.share_inside(shape)
        rows, columns = np.nonzero(share)
        cells = np.ravel_multi_index((rows + patch[0].start, columns + patch[1].start), self.grid.shape)
        return Area(cells, share[rows, columns], cells[share[rows, columns] >= min(0.24, share.max())])

    def _across(self, line: shapely.LineString, strip: shapely.Polygon) -> Points:
        (x, y), reach = np.diff(line.coords, axis=0)[0] / line.length, self._within_reach
        # At a gate in a fence, people are counted in only a part of the strip's depth.
        depth_m = STRIP_M if reach is None else (strip & reach).area / (line & reach).length
        return np.asarray(np.array([-y, x]) / depth_m)
