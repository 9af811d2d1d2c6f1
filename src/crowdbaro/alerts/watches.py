"""What each kind of alert watches for. A watch gives the level that its zone is at now."""

from typing import Literal, NamedTuple

import numpy as np

from crowdbaro.alerts.latch import Latch
from crowdbaro.config.rules import BlindRule, LevelRule
from crowdbaro.core.events import AlertEvent, Level
from crowdbaro.core.field import CrowdField
from crowdbaro.core.ground import Ground
from crowdbaro.core.pressure import WINDOW_S
from crowdbaro.core.readings import ZoneReading

LEAST_COVERAGE = 0.75
LOST_COVERAGE = 0.05
MOTION_GRACE_S = WINDOW_S + 2  # pressure is unknown for one window after every gap, and that alone is no fault


class Verdict(NamedTuple):
    level: Level | None
    value: float | None
    threshold: float
    where: tuple[float, float] | None
    text: str


class LevelWatch:
    """Pressure or density above a zone's limits."""

    def __init__(self, kind: Literal["pressure", "density"], rule: LevelRule, ground: Ground, zone: str) -> None:
        self._kind, self._rule, self._grid, self._cells = kind, rule, ground.grid, ground.zones[zone].core
        self._warning, self._critical = Latch(rule.hold_s, rule.clear_s), Latch(rule.hold_s, rule.clear_s)
        self._lasting = Latch(rule.hold_s + (rule.escalate_s or np.inf), rule.clear_s)
        self._troubled = np.zeros(len(self._cells), bool)

    def resume(self, event: AlertEvent) -> None:
        self._warning.on, self._critical.on = True, event.level == "critical"
        if event.where:
            self._troubled[np.linalg.norm(self._grid.node(self._cells) - event.where, axis=1).argmin()] = True

    def judge(self, field: CrowdField, reading: ZoneReading) -> Verdict:
        rule = self._rule
        values = (field.turbulence if self._kind == "pressure" else field.density).take(self._cells)
        unknown = np.isnan(values)
        worst = np.where(unknown, -1, values).argmax()
        peak = float(values[worst])
        # Calm is believed only while every cell that was in trouble is measured: losing sight of one proves nothing.
        self._troubled |= values > rule.warning
        in_sight = not (unknown & self._troubled).any()
        warning, critical, lasting = (
            latch.update(reading.t_s, raised=peak > limit, calm=in_sight and peak < limit * rule.clear_ratio)
            for latch, limit in (
                (self._warning, rule.warning),
                (self._critical, rule.critical),
                (self._lasting, rule.warning),
            )
        )
        if not (warning or peak > rule.warning):
            self._troubled[:] = False
        level: Level | None = "critical" if critical or lasting else "warning" if warning else None
        threshold = rule.critical if critical else rule.warning
        if np.isnan(peak):
            return Verdict(level, None, threshold, None, f"{self._kind.capitalize()} is unknown")
        x, y = self._grid.node(self._cells[worst]).round(2).tolist()
        amount = f"Crowd pressure is {peak:.3f}/s²" if self._kind == "pressure" else f"Density is {peak:.1f} people/m²"
        return Verdict(level, round(peak, 4), threshold, (x, y), f"{amount} (limit {threshold:g})")


class BlindWatch:
    """Critical when none of a zone is measured; a warning when part of it isn't, or its motion isn't."""

    def __init__(self, rule: BlindRule, full_coverage: float) -> None:
        self._needed = rule.min_coverage or round(max(LEAST_COVERAGE, full_coverage - LOST_COVERAGE), 3)
        self._dark = Latch(rule.hold_s, rule.clear_s + MOTION_GRACE_S)
        self._partial = Latch(rule.hold_s, rule.clear_s)
        self._motionless = Latch(rule.hold_s + MOTION_GRACE_S, rule.clear_s)

    def resume(self, event: AlertEvent) -> None:
        self._partial.on, self._dark.on = True, event.level == "critical"

    def judge(self, _: CrowdField, reading: ZoneReading) -> Verdict:
        t_s, seen, needed = reading.t_s, reading.coverage, self._needed
        whole = reading.motion_coverage >= needed
        dark = self._dark.update(t_s, raised=seen == 0, calm=seen > 0)
        # Once blind, a zone stays so until its pressure is known again, and not just its picture back.
        partial = self._partial.update(t_s, raised=seen < needed, calm=whole)
        motionless = self._motionless.update(t_s, raised=not whole, calm=whole)
        level: Level | None = None if not (partial or motionless) else "critical" if dark else "warning"
        if whole:
            return Verdict(level, seen, needed, None, "The zone is measured again")
        if seen < needed:
            text = f"Only {seen:.0%} of the zone is measured" if seen else "No camera is measuring the zone"
            return Verdict(level, seen, needed, None, text)
        return Verdict(level, reading.motion_coverage, needed, None, "Motion can't be measured, so pressure is unknown")
