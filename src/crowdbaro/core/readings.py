"""Each zone's and each line's figures, read off the crowd field."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.field import CrowdField
from crowdbaro.core.forecast import Forecast
from crowdbaro.core.ground import Ground
from crowdbaro.core.movement import Movement
from crowdbaro.core.pressure import DENSE, WINDOW_S
from crowdbaro.core.recent import Recent
from crowdbaro.core.sway import Sway

STALE_S = 2.0  # a source that has been silent for longer measures nothing


@dataclass(frozen=True)
class ZoneReading:
    """A figure is None when none of the zone is measured, and otherwise speaks of the measured part."""

    t_s: float
    zone: str
    count: float | None
    density_max: float | None
    pressure_max: float | None
    coverage: float  # the share of the zone whose density is known
    turbulence_max: float | None
    motion_coverage: float  # the share whose pressure is known too: of the zone, or of its dense part if that is less
    speed_m_s: float | None
    direction_deg: float | None
    counterflow: float | None
    velocity_spread_m_s: float | None
    sway_m: float | None
    density_rise_per_min: float | None
    time_to_limit_s: float | None

    @staticmethod
    def unknown(t_s: float, zone: str) -> "ZoneReading":
        figures: dict[str, Any] = dict.fromkeys(ZoneReading.__dataclass_fields__)
        figures.update(t_s=t_s, zone=zone, coverage=0, motion_coverage=0)
        return ZoneReading(**figures)


@dataclass(frozen=True)
class LineReading:
    """People a second, over the last five. Forward is to the left, seen from the line's first end."""

    t_s: float
    line: str
    forward_per_s: float | None
    backward_per_s: float | None
    coverage: float


# Decimals of each figure, in the order of the fields.
ZONE_DIGITS = (2, 3, 5, 3, 5, 3, 3, 0, 3, 3, 3, 2, 0)
LINE_DIGITS = (3, 3, 3)


class Reader:
    """It remembers what trends, sway and flow need."""

    def __init__(self, ground: Ground, density_limits: Array) -> None:
        self._ground, self._forecast, self._flows = ground, Forecast(density_limits), Recent(WINDOW_S - 0.1)
        self._sways = {name: Sway(ground, ground.zones[name], target) for name, target in ground.faced.items()}
        self.sway: dict[str, Array] = {}  # at each core cell of the zones that face something, as last read

    def __call__(self, field: CrowdField, t_s: float) -> tuple[Array, list[LineReading]]:
        """The table for `zone_readings`, and the lines' readings."""
        ground, zones, movement = self._ground, len(self._ground.zones), Movement(field)
        density, pressure, turbulence = map(ground.cores.highest, (field.density, field.pressure, field.turbulence))
        unseen = np.where(np.isnan(density), np.nan, 0)
        coverage = np.where(np.isnan(density), 0, ground.share_of_areas(field.seen))
        motion_coverage, unknown = self._motion_coverage(field)
        self.sway = {name: sway(t_s, field) for name, sway in self._sways.items()}
        sway = [np.fmax.reduce(self.sway[name]) if name in self.sway else np.nan for name in ground.zones]
        figures = [
            *(movement.count + unseen, density, pressure + unknown, coverage, turbulence + unknown),
            np.minimum(motion_coverage, coverage),
            *(each + unseen for each in (movement.speed_m_s(), movement.direction_deg(), movement.counterflow())),
            *(movement.spread_m_s(), sway + unknown[:zones], *self._forecast(t_s, density[:zones])),
        ]
        table = _rounded(np.array([column[:zones] for column in figures]).T, ZONE_DIGITS)
        if not ground.lines:
            return table, []
        _, flows = self._flows.add(t_s, (movement.flows_per_s() + unseen[:, None])[zones:])
        forward, backward, shuffling = flows.mean(axis=0).T
        rows = _cells(
            np.array([forward + shuffling.clip(0), backward + (-shuffling).clip(0), coverage[zones:]]).T, LINE_DIGITS
        )
        return table, [LineReading(round(t_s, 2), line, *row) for line, row in zip(ground.lines, rows, strict=True)]

    def _motion_coverage(self, field: CrowdField) -> tuple[Array, Array]:
        """And NaN for an area in whose dense part no pressure is known, else 0."""
        touched = self._ground.touched
        moving, dense = ~np.isnan(field.pressure.take(touched.cells)), field.density.take(touched.cells) >= DENSE
        # A small crowd in a large zone is little of its area and all of its danger.
        crowd = touched.sums(dense)
        of_crowd = np.where(crowd > 0, touched.sums(moving & dense) / crowd.clip(1), 1)
        return np.minimum(self._ground.share_of_areas(field.seen * moving), of_crowd), np.where(of_crowd, 0, np.nan)


def zone_readings(t_s: float, zones: list[str], table: Array) -> list[ZoneReading]:
    """`table` has a row of figures for each zone, with NaN for unknown."""
    return [ZoneReading(t_s, zone, *row) for zone, row in zip(zones, _cells(table, ZONE_DIGITS), strict=True)]


def _rounded(table: Array, digits: tuple[int, ...]) -> Array:
    scales = 10.0 ** np.array(digits)
    return np.asarray(np.rint(table * scales) / scales + 0.0)


def _cells(table: Array, digits: tuple[int, ...]) -> list[list[Any]]:
    rows = _rounded(table, digits).astype(object)
    rows[np.isnan(table)] = None
    return list(rows.tolist())
