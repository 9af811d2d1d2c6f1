"""A site as the page draws it: its layout once, and its field as small pictures."""

import base64
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import shapely

from crowdbaro.config.limits import limit_grids
from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.grid import CELL_M
from crowdbaro.core.ground import MARGIN_M, Ground
from crowdbaro.core.palette import severity, tint
from crowdbaro.messages.maps import AreaMap, Arrow, Box, Layer, Mark, SiteMapMessage, Tile

MAX_SIDE = 400  # pixels of a field's picture
ARROWS = 32  # along the longer side
MAX_ARROWS = 2000  # of all areas together
EVERY_S, CELLS_PER_S = 0.35, 500_000  # a larger site is drawn less often
LEAST_ARROW = (0.2, 0.1)  # people/m², m/s


def layout(site: Site, box: Box) -> dict[str, Any]:
    """Boxes are west, south, width and depth, in metres."""
    plan, walkable, zones = site.plan, site.walkable_area(), []
    for name, area in site.zone_areas().items():
        rules = {kind: rule for kind, rule in site.rules(name).levelled().items() if rule.enabled}
        limits = {kind: [rule.warning, rule.critical] for kind, rule in rules.items()}
        middle = _listed(area.point_on_surface())[0]
        zones.append({"name": name, "outline": _listed(area.exterior), "middle": middle, "limits": limits})
    around = shapely.box(*box[:2], *np.add(box[:2], box[2:]))
    closed = shapely.get_rings(shapely.get_parts(around - walkable)) if walkable else []
    return {
        "field": box,
        "plan": plan and [*(site.metres(plan.top_left) - [0, plan.size_m[1]]).tolist(), *plan.size_m],
        "zones": zones,
        "closed": [_listed(ring) for ring in closed],
        "lines": {name: _listed(line) for name, line in site.line_shapes().items()},
        "targets": {name: site.metres(point).round(2).tolist() for name, point in site.targets.items()},
    }


def box_around(site: Site) -> Box:
    west, south, east, north = shapely.total_bounds(list(site.zone_areas().values())).tolist()
    return west - MARGIN_M, south - MARGIN_M, east - west + 2 * MARGIN_M, north - south + 2 * MARGIN_M


def joined(site: Site, maps: Mapping[str, AreaMap | None], alerts: Iterable[AlertEvent]) -> SiteMapMessage:
    """The areas' maps as one. The zones of an area that has none are blind."""
    tiles, arrows = [], list[Arrow]()
    for drawn in filter(None, maps.values()):
        (west, south), box = site.metres(drawn.corner).tolist(), drawn.tile.box
        tiles.append(replace(drawn.tile, box=(west, south, *box[2:])))
        arrows += [(round(x - box[0] + west, 2), round(y - box[1] + south, 2), u, v) for x, y, u, v in drawn.arrows]
    blind = [zone for name, area in site.areas.items() if not maps.get(name) for zone in area.zones]
    return SiteMapMessage(tiles, arrows[:: 1 + len(arrows) // MAX_ARROWS], _marks(site, alerts), blind)


class SiteMap:
    def __init__(self, site: Site, ground: Ground) -> None:
        self.site, self.ground, grid = site, ground, ground.grid
        self._limits = limit_grids(site, ground, "density"), limit_grids(site, ground, "pressure")
        self._pool = math.ceil(max(grid.shape) / MAX_SIDE)
        self._in_zones = np.zeros(grid.shape, bool)
        self._in_zones.put(np.concatenate([zone.cells for zone in ground.zones.values()]), True)
        depth, width = (math.ceil(cells / self._pool) * self._pool * CELL_M for cells in grid.shape)
        self.box: Box = float(grid.origin[0]) - CELL_M / 2, float(grid.origin[1]) - CELL_M / 2, width, depth
        self.every_s = max(EVERY_S, grid.size / CELLS_PER_S)

    def pictures(self, layers: Array, alerts: Iterable[AlertEvent]) -> SiteMapMessage:
        """`layers` are the history's. Where cells share a pixel, the worst shows, and an unseen one is never hidden."""
        density, _, turbulence, *_ = layers
        drawn = []
        for values, limits in zip((density, turbulence), self._limits, strict=True):
            unseen = self._pooled((np.isnan(values) & self._in_zones).astype(np.uint8) * 255)
            worst = self._pooled(np.nan_to_num(severity(values, *limits)))
            drawn.append(Layer(_png(tint(worst)), _png(unseen)))
        return SiteMapMessage([Tile(self.box, *drawn)], self._arrows(layers), _marks(self.site, alerts), [])

    def _pooled(self, grid: Array) -> Array:
        pool = self._pool
        return cv2.dilate(grid, np.ones((pool, pool), np.uint8), anchor=(0, 0))[::pool, ::pool]

    def _arrows(self, layers: Array) -> list[Arrow]:
        grid, step = self.ground.grid, max(2, math.ceil(max(self.ground.grid.shape) / ARROWS))
        density, _, _, across, along = layers[:, step // 2 :: step, step // 2 :: step]
        rows, columns = np.nonzero((density >= LEAST_ARROW[0]) & (np.hypot(across, along) >= LEAST_ARROW[1]))
        world: Points = (np.column_stack([columns, rows]) * step + step // 2) * CELL_M + grid.origin
        return list(map(tuple, np.column_stack([world, across[rows, columns], along[rows, columns]]).round(2).tolist()))


def _marks(site: Site, alerts: Iterable[AlertEvent]) -> list[Mark]:
    firing = [alert for alert in alerts if alert.state == "firing" and alert.where]
    return [Mark(alert.level, site.metres(alert.where).round(2).tolist()) for alert in firing]


def _listed(shape: shapely.Geometry) -> list[list[float]]:
    return list(shapely.get_coordinates(shape).round(2).tolist())


def _png(rows_from_the_south: Array) -> str:
    encoded = cv2.imencode(".png", rows_from_the_south[::-1], [cv2.IMWRITE_PNG_COMPRESSION, 1])[1]
    return f"data:image/png;base64,{base64.b64encode(encoded.tobytes()).decode()}"
