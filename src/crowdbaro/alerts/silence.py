"""The hub's own alerts: ground is blind when the area that watches it can't be heard."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import count

from crowdbaro.alerts.latch import Latch
from crowdbaro.alerts.machine import UNWATCHED
from crowdbaro.config.areas import HUB
from crowdbaro.core.events import AlertEvent

HOLD_S = CLEAR_S = 2.0
RETURN_S = 4.0  # that areas get to find a broker that is back
DEAF = "The hub can't reach the broker, so no zone is measured here"


class SilenceWatch:
    def __init__(self, last: Iterable[AlertEvent], id_prefix: str) -> None:
        self._ids = (f"{id_prefix}{number}" for number in count(1))
        self._firing = {event.zone: event for event in last if (event.kind, event.state) == ("blind", "firing")}
        self._latches: dict[str, Latch] = {}
        self._connected_s = float("inf")

    def update(self, t_s: float, connected: bool, causes: Mapping[str, str | None]) -> list[AlertEvent]:
        """`causes` says why each zone isn't heard of, or None. A lost broker is one alert, not one for each zone."""
        self._connected_s = min(self._connected_s, t_s) if connected else float("inf")
        settled, events = t_s - self._connected_s >= RETURN_S - HOLD_S, []
        for zone, cause in {**causes, HUB: None if connected else DEAF}.items():
            if not (latch := self._latches.get(zone)):
                latch = self._latches[zone] = Latch(HOLD_S, CLEAR_S)
                latch.on = zone in self._firing
            blind = latch.update(t_s, raised=bool(cause) and (settled or zone == HUB), calm=not cause)
            if blind and zone not in self._firing:
                self._firing[zone] = self._raised(t_s, zone, str(cause), latch.began_s)
                events.append(self._firing[zone])
            elif not blind and zone in self._firing:
                events.append(
                    self._ended(t_s, zone, "The broker is back" if zone == HUB else "Its area is heard again")
                )
        for zone in self._firing.keys() - causes.keys() - {HUB}:
            self._latches.pop(zone, None)
            events.append(self._ended(t_s, zone, UNWATCHED))
        return events

    def _raised(self, t_s: float, zone: str, text: str, since_s: float) -> AlertEvent:
        return AlertEvent(
            t_s=t_s,
            id=next(self._ids),
            kind="blind",
            zone=zone,
            level="critical",
            state="firing",
            value=0,
            threshold=0,
            where=None,
            text=text,
            since_s=round(since_s, 2),
        )

    def _ended(self, t_s: float, zone: str, text: str) -> AlertEvent:
        return replace(self._firing.pop(zone), t_s=t_s, state="resolved", value=None, text=text)
