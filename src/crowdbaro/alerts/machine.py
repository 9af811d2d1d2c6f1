"""Turns the watches' levels into events: one id for each incident, and an event for each change."""

from collections.abc import Iterable, Mapping
from itertools import count

from crowdbaro.alerts.watches import BlindWatch, LevelWatch
from crowdbaro.config.rules import Rules
from crowdbaro.core.events import AlertEvent, Kind
from crowdbaro.core.field import CrowdField
from crowdbaro.core.ground import Ground
from crowdbaro.core.readings import ZoneReading


class AlertMachine:
    def __init__(
        self, ground: Ground, rules: Mapping[str, Rules], full_coverage: Mapping[str, float], id_prefix: str
    ) -> None:
        self._ids = (f"{id_prefix}{number}" for number in count(1))
        self._firing: dict[tuple[str, Kind], AlertEvent] = {}
        self._watches: dict[str, dict[Kind, LevelWatch | BlindWatch]] = {
            zone: {
                "pressure": LevelWatch("pressure", rule.pressure, ground, zone),
                "density": LevelWatch("density", rule.density, ground, zone),
                "blind": BlindWatch(rule.blind, full_coverage[zone]),
            }
            for zone, rule in rules.items()
        }

    def resume(self, events: Iterable[AlertEvent]) -> None:
        """Carry on with the alerts that were firing when an earlier run stopped."""
        for event in events:
            if event.state == "firing" and event.zone in self._watches:
                self._watches[event.zone][event.kind].resume(event)
                self._firing[event.zone, event.kind] = event

    def update(self, field: CrowdField, readings: Iterable[ZoneReading]) -> list[AlertEvent]:
        events = []
        for reading in readings:
            for kind, watch in self._watches[reading.zone].items():
                verdict = watch.judge(field, reading)
                level, details = verdict.level, verdict[1:]
                key = reading.zone, kind
                before = self._firing.get(key)
                if level and (before is None or before.level != level):
                    alert_id = before.id if before else next(self._ids)
                    self._firing[key] = AlertEvent(reading.t_s, alert_id, kind, reading.zone, level, "firing", *details)
                    events.append(self._firing[key])
                elif before and not level:
                    del self._firing[key]
                    events.append(
                        AlertEvent(reading.t_s, before.id, kind, reading.zone, before.level, "resolved", *details)
                    )
        return events
