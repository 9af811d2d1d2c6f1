"""Each alert's state as people handle it: acknowledged, escalated, shelved. Every change is a numbered message."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from crowdbaro.config.areas import HUB
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.events import AlertEvent, Kind, Level
from crowdbaro.core.readings import STALE_S, LineReading, ZoneReading
from crowdbaro.messages.commands import Acknowledge, Command, Drill, Shelve
from crowdbaro.messages.types import Change, EventMessage, LineMessage, ReadingMessage, Shelf, Signature

DRILL_TEXT = "DRILL. This is a rehearsal, and nothing has been measured"


@dataclass(frozen=True)
class Moment:
    t_s: float  # the service's own clock, which times everything
    time: datetime  # the wall's, which is only shown and stored

    def clock_at(self, time: datetime) -> float:
        return self.t_s + (time - self.time).total_seconds()

    def reading(self, reading: ZoneReading) -> ReadingMessage:
        return ReadingMessage(**vars(reading), time=self.time, valid_until=self._valid_until)

    def line(self, reading: LineReading) -> LineMessage:
        return LineMessage(**vars(reading), time=self.time, valid_until=self._valid_until)

    @property
    def _valid_until(self) -> datetime:
        return self.time + timedelta(seconds=STALE_S)


def check_seen(alert: EventMessage, level: Level | None) -> None:
    if (level, alert.level) == ("warning", "critical"):
        raise InputError("it has become critical since; look at it again")


class Desk:
    """Call it from one thread. Changes gather until they are taken."""

    def __init__(self, site: Site, last: Iterable[EventMessage], sequence: int, now: Moment) -> None:
        self.site, self.now, self._sequence = site, now, sequence
        # The zone of an alert about the service itself.
        self._own_zone = {None: "site", HUB: HUB}.get(site.area, f"area {site.area}")
        self.latest: dict[tuple[str, Kind], EventMessage] = {}
        self._new: list[EventMessage] = []
        self._ringing_s: dict[tuple[str, Kind], float] = {}  # since when an alert has wanted an answer
        self._ends_s: dict[tuple[str, Kind, str], float] = {}  # of shelves and drills
        for event in last:
            key = event.zone, event.kind
            self.latest[key] = replace(event, since_s=round(now.clock_at(event.since or event.time), 2))
            self._ringing_s[key] = min(now.t_s, now.clock_at(event.time))
            if shelf := event.shelved:
                self._ends_s[*key, "shelf"] = now.clock_at(min(shelf.until, now.time + (shelf.until - shelf.time)))
            if event.drill and event.state == "firing":
                self._ends_s[*key, "drill"] = now.t_s

    def take(self) -> list[EventMessage]:
        taken, self._new = self._new, []
        return taken

    def current(self) -> tuple[list[EventMessage], list[tuple[str, str]]]:
        """Each alert's last event, and the keys of those whose zone has been removed."""
        site, kept, removed = self.site, [], list[tuple[str, str]]()
        for (zone, kind), event in self.latest.items():
            if zone in site.zones or zone == self._own_zone:
                kept.append(event)
            elif zone not in site.zones_elsewhere:  # whose topics are another area's now
                removed.append((zone, kind))
        return kept, removed

    def has(self, alert_id: str) -> bool:
        return any(alert.id == alert_id for alert in self.latest.values())

    def carry_out(self, command: Command) -> EventMessage:
        """Gives the alert's state afterwards."""
        if isinstance(command, Drill):
            return self.drill(command.zone, command.level, command.seconds)
        if isinstance(command, Acknowledge):
            self.acknowledge(command.alert, command.level, command.by, command.note)
        elif isinstance(command, Shelve):
            self.shelve(command.alert, command.by, command.reason, command.minutes)
        else:
            self.unshelve(command.alert)
        return self._find(command.alert)

    def measured(self) -> list[EventMessage]:
        """The alerts that watches raised, as against those of the service."""
        return [event for event in self.latest.values() if event.kind not in ("drill", "storage")]

    def receive(self, event: AlertEvent) -> None:
        key, now = (event.zone, event.kind), self.now
        before = self.latest.get(key)
        same = before if before and before.id == event.id else None
        worse = event.state == "firing" and (same is None or (event.level, same.level) == ("critical", "warning"))
        shelf = before.shelved if before else None
        if shelf and worse and (event.level, shelf.level) == ("critical", "warning"):
            shelf = None
            del self._ends_s[*key, "shelf"]
        if worse:
            self._ringing_s[key] = now.t_s
        began = now.time - timedelta(seconds=0 if event.since_s is None else now.t_s - event.since_s)
        measured: dict[str, Any] = {name: getattr(event, name) for name in AlertEvent.__dataclass_fields__}
        message = EventMessage(
            **measured,
            time=now.time,
            sequence=0,
            since=same.since or same.time if same else began,
            instruction=self.site.zones[event.zone].instruction if event.zone in self.site.zones else None,
            drill=event.kind == "drill",
            acknowledged=same.acknowledged if same and not worse else None,
            escalated=bool(same and same.escalated),
            shelved=shelf,
            area=self.site.area,
        )
        self._send(message, "resolved" if event.state == "resolved" else "level" if same else "raised")

    def acknowledge(self, alert_id: str, level: Level | None, by: str, note: str) -> None:
        """`level` is the one that they saw."""
        check_seen(alert := self._find(alert_id), level)
        self._send(replace(alert, acknowledged=Signature(by, self.now.time, note)), "acknowledged")

    def shelve(self, alert_id: str, by: str, reason: str, minutes: float) -> None:
        alert, time = self._find(alert_id), self.now.time
        self._ends_s[alert.zone, alert.kind, "shelf"] = self.now.t_s + minutes * 60
        shelf = Shelf(by, time, reason, time + timedelta(minutes=minutes), alert.level)
        self._send(replace(alert, shelved=shelf), "shelved")

    def unshelve(self, alert_id: str) -> None:
        alert = self._find(alert_id)
        if self._ends_s.pop((alert.zone, alert.kind, "shelf"), None) is not None:
            self._ringing_s[alert.zone, alert.kind] = self.now.t_s
            self._send(replace(alert, shelved=None), "unshelved")

    def drill(self, zone: str | None, level: Level, seconds: float) -> EventMessage:
        zone = zone or next(iter(self.site.zones))
        if zone not in self.site.zones:
            raise InputError(f"there is no zone '{zone}'; the site has {', '.join(list(self.site.zones)[:10])}")
        self._set(zone, "drill", None, "DRILL is over")
        self._set(zone, "drill", level, DRILL_TEXT)
        self._ends_s[zone, "drill", "drill"] = self.now.t_s + seconds
        return self.latest[zone, "drill"]

    def storage(self, problem: str | None) -> None:
        text = f"The disk can't be written ({problem}). Alerts are still sent, but the record has gaps"
        self._set(
            self._own_zone, "storage", "warning" if problem else None, text if problem else "The disk is written again"
        )

    def advance(self, now: Moment) -> None:
        self.now = now
        for zone, kind, what in [key for key, end_s in self._ends_s.items() if now.t_s >= end_s]:
            if what == "shelf":
                self.unshelve(self.latest[zone, kind].id)
            else:
                del self._ends_s[zone, kind, what]
                self._set(zone, kind, None, "DRILL is over")
        for key, alert in list(self.latest.items()):
            unanswered = alert.state == "firing" and not (alert.acknowledged or alert.shelved or alert.escalated)
            if unanswered and now.t_s - self._ringing_s[key] >= self.site.acknowledge_within_s:
                self._send(replace(alert, escalated=True), "escalated")

    def _set(self, zone: str, kind: Kind, level: Level | None, text: str) -> None:
        """Raise or end an alert of the service's own."""
        before, t_s = self.latest.get((zone, kind)), round(self.now.t_s, 2)
        firing = before is not None and before.state == "firing"
        if before and firing and not level:
            self.receive(replace(before, t_s=t_s, state="resolved", text=text))
        elif level and not firing:
            nothing: dict[str, Any] = {"value": None, "threshold": 0, "where": None, "since_s": t_s}
            alert_id = f"{kind}-{secrets.token_hex(4)}"
            self.receive(
                AlertEvent(
                    t_s=t_s, id=alert_id, kind=kind, zone=zone, level=level, state="firing", text=text, **nothing
                )
            )

    def _find(self, alert_id: str) -> EventMessage:
        for alert in self.latest.values():
            if alert.id == alert_id:
                return alert
        raise InputError("that alert is over, and another has taken its place")

    def _send(self, message: EventMessage, change: Change) -> None:
        self._sequence += 1
        message = replace(
            message, t_s=round(self.now.t_s, 2), time=self.now.time, sequence=self._sequence, change=change
        )
        self.latest[message.zone, message.kind] = message
        self._new.append(message)
