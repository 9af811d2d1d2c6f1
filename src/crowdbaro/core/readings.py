"""Each zone's figures, read off the crowd field."""

from dataclasses import dataclass

import numpy as np

from crowdbaro.core.arrays import Grid
from crowdbaro.core.field import CrowdField
from crowdbaro.core.ground import ZoneGround
from crowdbaro.core.pressure import DENSE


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


def zone_readings(field: CrowdField, t_s: float) -> list[ZoneReading]:
    zones = zip(field.ground.zones.items(), field.counts.tolist(), strict=True)
    return [_reading(field, round(t_s, 2), name, zone, count) for (name, zone), count in zones]


def _reading(field: CrowdField, t_s: float, name: str, zone: ZoneGround, count: float) -> ZoneReading:
    density_max = _highest(field.density, zone, 3)
    if density_max is None:
        return ZoneReading(t_s, name, None, None, None, 0.0, None, 0.0)
    pressure_max, turbulence_max = _highest(field.pressure, zone, 5), _highest(field.turbulence, zone, 5)
    moving = np.isfinite(field.pressure.take(zone.cells))
    motion_coverage = float((field.seen.take(zone.cells) * moving) @ zone.share / zone.share.sum())
    # A small crowd in a large zone is little of its area and all of its danger.
    if (dense := field.density.take(zone.cells) >= DENSE).any():
        motion_coverage = min(motion_coverage, float(moving[dense].mean()))
        if not moving[dense].any():
            pressure_max = turbulence_max = None
    return ZoneReading(
        t_s,
        name,
        round(count, 2),
        density_max,
        pressure_max,
        coverage(field.seen, zone),
        turbulence_max,
        round(motion_coverage, 3),
    )


def coverage(seen: Grid, zone: ZoneGround) -> float:
    return round(float(seen.take(zone.cells) @ zone.share / zone.share.sum()), 3)


def _highest(grid: Grid, zone: ZoneGround, digits: int) -> float | None:
    highest = float(np.fmax.reduce(grid.take(zone.core)))
    return None if np.isnan(highest) else round(highest, digits)
