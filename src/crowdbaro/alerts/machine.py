"""Turns the watches' levels into events: one id for each incident, and an event for each change."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count

from crowdbaro.alerts.watches import BlindWatch, LevelWatch, Scene
from crowdbaro.config.site import Site
from crowdbaro.core.events import AlertEvent, Kind, Level
from crowdbaro.core.readings import ZoneReading

Watch = LevelWatch | BlindWatch

UNWATCHED = "This is no longer watched. That doesn't say that it is over"


class AlertMachine:
    def __init__(self, site: Site, full_coverage: Mapping[str, float], id_prefix: str = "") -> None:
        self._site, self._ids = site, (f"{id_prefix}{number}" for number in count(1))
        self._firing: dict[tuple[str, Kind], AlertEvent] = {}
        self._watches = {zone: _watches(site, zone, full_coverage[zone]) for zone in site.zones}

    def resume(self, events: Iterable[AlertEvent], t_s: float = 0) -> list[AlertEvent]:
        """Carry on with the alerts that were firing. Those that nothing watches any longer end, and are returned."""
        ended = []
        for event in events:
            if event.state != "firing":
                continue
            if watch := self._watches.get(event.zone, {}).get(event.kind):
                watch.resume(event.level, self._site.metres(event.where) if event.where else None)
                self._firing[event.zone, event.kind] = event
            else:
                ended.append(replace(event, t_s=t_s, state="resolved", value=None, trend=None, text=UNWATCHED))
        return ended

    def update(self, readings: Iterable[ZoneReading], scene: Scene | None = None) -> list[AlertEvent]:
        """Stored readings have no `scene`, and their alerts say nothing of where."""
        events = []
        for reading in readings:
            for kind, watch in self._watches[reading.zone].items():
                level, before = watch.judge(reading, scene), self._firing.get((reading.zone, kind))
                if level != (before.level if before else None):
                    events.append(self._event(reading, scene, kind, level))
        return events

    def _event(self, reading: ZoneReading, scene: Scene | None, kind: Kind, level: Level | None) -> AlertEvent:
        details = self._watches[reading.zone][kind].details(reading, scene, level)
        before = self._firing.pop((reading.zone, kind), None)
        where, latitude, longitude = (
            (None,) * 3 if details.world is None else self._site.coordinates.place(details.world)
        )
        event = AlertEvent(
            t_s=reading.t_s,
            id=before.id if before else next(self._ids),
            kind=kind,
            zone=reading.zone,
            level=level or (before.level if before else "warning"),
            state="firing" if level else "resolved",
            value=details.value,
            threshold=details.threshold,
            where=where,
            text=details.text,
            latitude=latitude,
            longitude=longitude,
            since_s=before.since_s if before else details.since_s,
            trend=details.trend,
        )
        if level:
            self._firing[reading.zone, kind] = event
        return event


def _watches(site: Site, zone: str, full_coverage: float) -> dict[Kind, Watch]:
    rules = site.rules(zone)
    watches: dict[Kind, Watch] = {
        kind: LevelWatch(kind, rule)
        for kind, rule in rules.levelled().items()
        if rule.enabled and (kind != "sway" or site.zones[zone].faces)
    }
    watches["blind"] = BlindWatch(rules.blind, full_coverage, "pressure" in watches or "sway" in watches)
    return watches
