"""A site as the page draws it: its layout once, and its field as small pictures."""

import base64
import math
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
import shapely

from crowdbaro.config.limits import limit_grids
from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.grid import CELL_M
from crowdbaro.core.ground import Ground
from crowdbaro.core.palette import severity, tint

MAX_SIDE = 400  # pixels of a field's picture
ARROWS = 32  # along the longer side
LEAST_ARROW = (0.2, 0.1)  # people/m², m/s


class SiteMap:
    def __init__(self, site: Site, ground: Ground) -> None:
        self.site, self.ground = site, ground
        self._limits = limit_grids(site, ground, "density"), limit_grids(site, ground, "pressure")
        self._pool = math.ceil(max(ground.grid.shape) / MAX_SIDE)
        self._in_zones = np.zeros(ground.grid.shape, bool)
        self._in_zones.put(np.concatenate([zone.cells for zone in ground.zones.values()]), True)

    def layout(self) -> dict[str, Any]:
        """Boxes are west, south, width and depth, in metres."""
        site, grid, plan = self.site, self.ground.grid, self.site.plan
        size_m = np.ceil(np.array(grid.shape[::-1]) / self._pool) * self._pool * CELL_M
        walkable, zones = site.walkable_area(), []
        for name, area in site.zone_areas().items():
            rules = {kind: rule for kind, rule in site.rules(name).levelled().items() if rule.enabled}
            limits = {kind: [rule.warning, rule.critical] for kind, rule in rules.items()}
            zones.append(
                {
                    "name": name,
                    "outline": _listed(area.exterior),
                    "middle": _listed(area.point_on_surface())[0],
                    "limits": limits,
                }
            )
        box = shapely.box(*np.subtract(grid.origin, CELL_M / 2), *(np.subtract(grid.origin, CELL_M / 2) + size_m))
        closed = shapely.get_rings(shapely.get_parts(box - walkable)) if walkable else []
        return {
            "field": [*np.subtract(grid.origin, CELL_M / 2).tolist(), *size_m.tolist()],
            "plan": plan and [*(site.metres(plan.top_left) - [0, plan.size_m[1]]).tolist(), *plan.size_m],
            "zones": zones,
            "closed": [_listed(ring) for ring in closed],
            "lines": {name: _listed(line) for name, line in site.line_shapes().items()},
            "targets": {name: site.metres(point).round(2).tolist() for name, point in site.targets.items()},
        }

    def pictures(self, layers: Array, alerts: Iterable[AlertEvent]) -> dict[str, Any]:
        """`layers` are the history's. Where cells share a pixel, the worst shows, and an unseen one is never hidden."""
        density, _, turbulence, *_ = layers
        marks = [
            {"level": alert.level, "at": self.site.metres(alert.where).round(2).tolist()}
            for alert in alerts
            if alert.state == "firing" and alert.where
        ]
        drawn: dict[str, Any] = {"arrows": self._arrows(layers), "marks": marks}
        for name, values, limits in zip(("density", "pressure"), (density, turbulence), self._limits, strict=True):
            unseen = self._pooled((np.isnan(values) & self._in_zones).astype(np.uint8) * 255)
            worst = self._pooled(np.nan_to_num(severity(values, *limits)))
            drawn[name] = {"colours": _png(tint(worst)), "unseen": _png(unseen)}
        return drawn

    def _pooled(self, grid: Array) -> Array:
        pool = self._pool
        return cv2.dilate(grid, np.ones((pool, pool), np.uint8), anchor=(0, 0))[::pool, ::pool]

    def _arrows(self, layers: Array) -> list[list[float]]:
        """x, y and the velocity's two parts."""
        grid, step = self.ground.grid, max(2, math.ceil(max(self.ground.grid.shape) / ARROWS))
        density, _, _, across, along = layers[:, step // 2 :: step, step // 2 :: step]
        rows, columns = np.nonzero((density >= LEAST_ARROW[0]) & (np.hypot(across, along) >= LEAST_ARROW[1]))
        world: Points = (np.column_stack([columns, rows]) * step + step // 2) * CELL_M + grid.origin
        return list(np.column_stack([world, across[rows, columns], along[rows, columns]]).round(2).tolist())


def _listed(shape: shapely.Geometry) -> list[list[float]]:
    return list(shapely.get_coordinates(shape).round(2).tolist())


def _png(rows_from_the_south: Array) -> str:
    encoded = cv2.imencode(".png", rows_from_the_south[::-1], [cv2.IMWRITE_PNG_COMPRESSION, 1])[1]
    return f"data:image/png;base64,{base64.b64encode(encoded.tobytes()).decode()}"
