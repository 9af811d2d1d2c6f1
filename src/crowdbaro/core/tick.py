from dataclasses import dataclass

from crowdbaro.core.arrays import Array
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.field import CrowdField
from crowdbaro.core.readings import LineReading, ZoneReading


@dataclass(frozen=True, eq=False)
class Tick:
    """The site at one moment."""

    t_s: float
    field: CrowdField
    table: Array  # the figures of `readings`, a row for each zone, with NaN for unknown
    readings: list[ZoneReading]
    lines: list[LineReading]
    events: list[AlertEvent]
