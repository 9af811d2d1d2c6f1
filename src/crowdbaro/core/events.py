from dataclasses import dataclass
from typing import Literal

LevelKind = Literal["pressure", "density", "sway"]
Kind = Literal[LevelKind, "blind", "drill", "storage"]
Level = Literal["warning", "critical"]
Trend = Literal["growing", "steady", "easing"]


@dataclass(frozen=True, kw_only=True)
class AlertEvent:
    """An alert began, changed its level or ended. The events of one incident share an id."""

    t_s: float
    id: str
    kind: Kind
    zone: str
    level: Level
    state: Literal["firing", "resolved"]
    value: float | None  # turbulence, density, sway or coverage
    threshold: float
    where: tuple[float, float] | None  # the worst cell, in the site's own coordinates
    text: str
    latitude: float | None = None
    longitude: float | None = None
    since_s: float | None = None  # when the trouble began, which is before it had held long enough to fire
    trend: Trend | None = None

    def summary(self) -> str:
        return f"{self.zone}: {self.kind} {self.level if self.state == 'firing' else self.state}. {self.text}"
