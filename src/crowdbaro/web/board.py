"""The latest update, kept for whoever asks over HTTP. Each message is made once, however many screens show it."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

from pydantic_core import to_json

from crowdbaro.core.events import Level
from crowdbaro.core.field import CrowdField
from crowdbaro.messages.types import EventMessage, Update
from crowdbaro.store.history import field_layers
from crowdbaro.web.site_map import SiteMap

TREND_EVERY_S, TREND_SAMPLES = 2, 90
MEASURED = ("raised", "level", "resolved")


class Controls(Protocol):
    """What the web asks of the service. Calls may wait, and raise InputError."""

    def ticking(self) -> bool: ...
    def heat_map(self, camera: str) -> bytes | None: ...
    def acknowledge(self, alert_id: str, level: Level | None, by: str, note: str) -> None: ...
    def shelve(self, alert_id: str, by: str, reason: str, minutes: float) -> None: ...
    def unshelve(self, alert_id: str) -> None: ...
    def drill(self, zone: str | None, level: Level, seconds: float) -> EventMessage: ...


@dataclass(frozen=True)
class SiteInfo:
    name: str
    simulated: bool
    ingest: str
    model: str
    engine: str


@dataclass(frozen=True, eq=False)
class Shown:
    """One version of the site."""

    info: SiteInfo
    site_map: SiteMap
    cameras: dict[str, list[float]]  # x, y and heading
    zones_of: dict[str, list[str]]  # each camera
    editable: bool


class Board:
    def __init__(self, controls: Controls, data_dir: Path, shown: Shown) -> None:
        self.controls, self.data_dir, self.shown = controls, data_dir, shown
        self.update: Update | None = None
        self.field: CrowdField | None = None
        self.events: Counter[tuple[str, str, str]] = Counter()
        self.listeners: set[Callable[[], object]] = set()
        self.closed = False
        self.trends: deque[dict[str, list[float | None]]] = deque(maxlen=TREND_SAMPLES)
        self._sampled_s = -float("inf")
        self._encoded: tuple[Update, str] | None = None
        self._drawn: tuple[float, SiteMap, str] | None = None
        self._drawing = Lock()

    def publish(self, update: Update) -> None:
        self.events.update((each.zone, each.kind, each.state) for each in update.events if each.change in MEASURED)
        if (t_s := update.readings[0].t_s) - self._sampled_s >= TREND_EVERY_S - 0.1:
            self._sampled_s = t_s
            self.trends.append({each.zone: [each.density_max, each.turbulence_max] for each in update.readings})
        self.update = update
        self._wake()

    def close(self) -> None:
        """End the streams to open pages."""
        self.closed = True
        self._wake()

    def update_text(self, update: Update, zones: tuple[str, ...]) -> str:
        if zones:
            return message("update", only_for(update, zones))
        if not (self._encoded and self._encoded[0] is update):
            self._encoded = update, message("update", update)
        return self._encoded[1]

    def map_text(self, every_s: float) -> str | None:
        with self._drawing:
            update, field, site_map = self.update, self.field, self.shown.site_map
            if not (update and field and field.ground is site_map.ground):
                return None
            t_s = update.readings[0].t_s
            if not (self._drawn and self._drawn[1] is site_map and t_s - self._drawn[0] < every_s):
                self._drawn = t_s, site_map, message("map", site_map.pictures(field_layers(field), update.alerts))
            return self._drawn[2]

    def _wake(self) -> None:
        for listener in list(self.listeners):
            listener()


def only_for(update: Update, zones: tuple[str, ...]) -> Update:
    return replace(
        update,
        readings=[each for each in update.readings if each.zone in zones],
        events=[each for each in update.events if each.zone in zones],
        alerts=[each for each in update.alerts if each.zone in zones],
        lines=[],
        removed=[],
        cameras=[],
        site_problem=None,
    )


def message(kind: str, content: Any) -> str:
    return to_json({kind: content}).decode()
