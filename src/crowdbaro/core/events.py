from dataclasses import dataclass
from typing import Literal

Kind = Literal["pressure", "density", "blind"]
Level = Literal["warning", "critical"]


@dataclass(frozen=True)
class AlertEvent:
    """An alert began, changed its level or ended. The events of one incident share an id."""

    t_s: float
    id: str
    kind: Kind
    zone: str
    level: Level
    state: Literal["firing", "resolved"]
    value: float | None  # turbulence, density or coverage
    threshold: float
    where: tuple[float, float] | None  # the world (x, y) of the worst cell
    text: str

    def summary(self) -> str:
        return f"{self.zone}: {self.kind} {self.level if self.state == 'firing' else self.state}. {self.text}"
