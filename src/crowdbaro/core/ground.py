"""A site's ground: its grid, where people can stand, and its zones."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import shapely

from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.grid import GroundGrid

MARGIN_M = 3.0  # people this far outside a zone still weigh on its edge
LEAN_M = 0.25  # how far a head reaches over a barrier


@dataclass(frozen=True, eq=False)
class ZoneGround:
    cells: Array  # those that the zone's walkable ground touches
    share: Array  # of each of these cells
    core: Array  # the cells whose node is in the zone or on its edge: its maxima are taken over these


class Ground:
    def __init__(self, zones: Mapping[str, shapely.Polygon], walkable: shapely.Geometry | None = None) -> None:
        """Without `walkable`, people can stand anywhere."""
        self.grid = GroundGrid.around(shapely.MultiPolygon(list(zones.values())), MARGIN_M)
        self.walkable = np.ones(self.grid.shape, np.float32) if walkable is None else self.grid.share_inside(walkable)
        self.zones = {name: self._cells(area if walkable is None else area & walkable) for name, area in zones.items()}
        self._within_reach = None if walkable is None else walkable.buffer(LEAN_M)
        self._zone_index = shapely.STRtree(list(zones.values()))

    def can_hold_a_head(self, world: Points) -> Array:
        return (
            np.ones(len(world), bool) if self._within_reach is None else shapely.contains_xy(self._within_reach, world)
        )

    def zones_at(self, world: Points) -> tuple[Array, Array]:
        """Pairs of (a point's index, the index of a zone that it is in)."""
        points, zones = self._zone_index.query(shapely.points(world), "intersects")
        return points, zones

    def _cells(self, area: shapely.Geometry) -> ZoneGround:
        patch, local = self.grid.patch(*shapely.bounds(area).reshape(2, 2))
        share = local.share_inside(area)
        rows, columns = np.nonzero(share)
        cells = np.ravel_multi_index((rows + patch[0].start, columns + patch[1].start), self.grid.shape)
        return ZoneGround(cells, share[rows, columns], cells[share[rows, columns] >= min(0.24, share.max())])
