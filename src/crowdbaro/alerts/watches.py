"""What each kind of alert watches for. A watch gives the level that its zone is at now, and on request the details."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crowdbaro.alerts.latch import Latch
from crowdbaro.config.rules import BlindRule, LevelRule
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.events import Level, LevelKind, Trend
from crowdbaro.core.field import CrowdField
from crowdbaro.core.pressure import WINDOW_S
from crowdbaro.core.readings import ZoneReading

LEAST_COVERAGE = 0.75
LOST_COVERAGE = 0.05
MOTION_GRACE_S = WINDOW_S + 2  # pressure is unknown for one window after every gap, and that alone is no fault
TREND_TICKS = 15


class Measure(NamedTuple):
    column: str
    wording: str
    steady: float  # the share by which it may change over TREND_TICKS and still be steady


MEASURES: dict[LevelKind, Measure] = {
    "pressure": Measure("turbulence_max", "Crowd pressure is {:.3f}/s²", 0.15),
    "density": Measure("density_max", "Density is {:.1f} people/m²", 0.03),
    "sway": Measure("sway_m", "The crowd sways by {:.2f} m", 0.15),
}


@dataclass(frozen=True, eq=False)
class Scene:
    """What lies behind the readings."""

    field: CrowdField
    sway: Mapping[str, Array]  # at the core cells of each zone that faces something
    troubles: Mapping[str, Sequence[str]]  # for each zone, what is wrong with its cameras


class Details(NamedTuple):
    value: float | None
    threshold: float
    world: Points | None
    text: str
    since_s: float
    trend: Trend | None = None


class LevelWatch:
    """Pressure, density or sway above a zone's limits."""

    def __init__(self, kind: LevelKind, rule: LevelRule) -> None:
        self._kind, self._rule, self._measure = kind, rule, MEASURES[kind]
        self._warning, self._critical = Latch(rule.hold_s, rule.clear_s), Latch(rule.hold_s, rule.clear_s)
        self._lasting = Latch(rule.hold_s + (rule.escalate_s or np.inf), rule.clear_s)
        self._peaks: deque[float] = deque(maxlen=TREND_TICKS + 1)
        self._is_critical = False
        self._troubled: Array | None = None  # among the zone's core cells
        self._resumed_at: Points | None = None

    def resume(self, level: Level, world: Points | None) -> None:
        self._warning.on, self._critical.on, self._resumed_at = True, level == "critical", world

    def judge(self, reading: ZoneReading, scene: Scene | None) -> Level | None:
        rule, t_s, warned = self._rule, reading.t_s, self._warning.on
        peak = np.nan if (value := getattr(reading, self._measure.column)) is None else value
        self._peaks.append(peak)
        if warned or peak > rule.warning:
            in_sight = scene is None or self._in_sight(reading.zone, scene)
        else:
            in_sight, self._troubled, self._resumed_at = True, None, None
        eased = in_sight and peak < rule.warning * rule.clear_ratio
        warning = self._warning.update(t_s, raised=peak > rule.warning, calm=eased)
        lasting = self._lasting.update(t_s, raised=peak > rule.warning, calm=eased)
        critical = self._critical.update(
            t_s, raised=peak > rule.critical, calm=in_sight and peak < rule.critical * rule.clear_ratio
        )
        # Even the most sudden incident is a warning for one tick, so that whoever listens for warnings hears of it.
        # And one that has already eased is about to end, with no need to ring as a warning on its way.
        self._is_critical = warning and warned and (critical or lasting or (self._is_critical and eased))
        return "critical" if self._is_critical else "warning" if warning else None

    def details(self, reading: ZoneReading, scene: Scene | None, level: Level | None) -> Details:
        peak, earlier, since_s = self._peaks[-1], self._peaks[0], self._warning.began_s
        threshold = self._rule.critical if self._critical.on and level == "critical" else self._rule.warning
        if np.isnan(peak):
            return Details(None, threshold, None, f"{self._kind.capitalize()} is unknown", since_s)
        world = None
        if scene:
            worst = np.nanargmax(self._cells(reading.zone, scene))
            world = scene.field.ground.grid.node(scene.field.ground.zones[reading.zone].core[worst])
        trend: Trend | None = None
        if not np.isnan(earlier) and len(self._peaks) > 1:
            steady = abs(peak - earlier) <= self._measure.steady * max(peak, earlier)
            trend = "steady" if steady else "growing" if peak > earlier else "easing"
        text = f"{self._measure.wording.format(peak)}{f' and {trend}' * bool(trend)} (limit {threshold:g})"
        return Details(round(peak, 4), threshold, world, text, since_s, trend)

    def _in_sight(self, zone: str, scene: Scene) -> bool:
        """Calm is believed only while every cell that was in trouble is measured. Losing one proves nothing."""
        values, ground = self._cells(zone, scene), scene.field.ground
        if self._troubled is None:
            self._troubled = np.zeros(len(values), bool)
            if self._resumed_at is not None:
                distances = np.linalg.norm(ground.grid.node(ground.zones[zone].core) - self._resumed_at, axis=1)
                self._troubled[distances.argmin()] = distances.min() < 1  # the zone may have been redrawn since
        self._troubled |= values > self._rule.warning
        return not np.isnan(values[self._troubled]).any()

    def _cells(self, zone: str, scene: Scene) -> Array:
        if self._kind == "sway":
            return scene.sway[zone]
        grid = scene.field.turbulence if self._kind == "pressure" else scene.field.density
        return grid.take(scene.field.ground.zones[zone].core)


class BlindWatch:
    """Critical when none of a zone is measured; a warning when part of it isn't, or its motion isn't."""

    def __init__(self, rule: BlindRule, full_coverage: float, needs_motion: bool) -> None:
        self._needed = rule.min_coverage or round(max(LEAST_COVERAGE, full_coverage - LOST_COVERAGE), 3)
        self._needs_motion = needs_motion
        self._dark = Latch(rule.hold_s, rule.clear_s + MOTION_GRACE_S)
        self._partial = Latch(rule.hold_s, rule.clear_s)
        self._motionless = Latch(rule.hold_s + MOTION_GRACE_S, rule.clear_s)

    def resume(self, level: Level, _: Points | None) -> None:
        self._partial.on, self._dark.on = True, level == "critical"

    def judge(self, reading: ZoneReading, _: Scene | None) -> Level | None:
        t_s, seen, whole = reading.t_s, reading.coverage, self._whole(reading)
        dark = self._dark.update(t_s, raised=seen == 0, calm=seen > 0)
        # Once blind, a zone stays so until its pressure is known again, and not just its picture back.
        partial = self._partial.update(t_s, raised=seen < self._needed, calm=whole)
        motionless = self._motionless.update(t_s, raised=not whole, calm=whole)
        return None if not (partial or motionless) else "critical" if dark else "warning"

    def details(self, reading: ZoneReading, scene: Scene | None, _: Level | None) -> Details:
        value, since_s = reading.coverage, (self._partial if self._partial.on else self._motionless).began_s
        if self._whole(reading):
            return Details(value, self._needed, None, "The zone is measured again", since_s)
        if value < self._needed:
            text = f"Only {value:.0%} of the zone is measured" if value else "No camera is measuring the zone"
        else:
            value = reading.motion_coverage
            text = (
                f"Motion is measured for only {value:.0%} of the crowd, so pressure is unknown in the rest"
                if value
                else "Motion can't be measured, so pressure is unknown"
            )
        causes = scene.troubles.get(reading.zone, ())[:3] if scene else ()
        return Details(value, self._needed, None, ". ".join([text, *causes]), since_s)

    def _whole(self, reading: ZoneReading) -> bool:
        return (reading.motion_coverage if self._needs_motion else reading.coverage) >= self._needed
