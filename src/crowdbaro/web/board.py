"""The latest update, kept for whoever asks over HTTP. Each message is made once, however many screens show it."""

import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

from pydantic_core import to_json

from crowdbaro.config.site import Site
from crowdbaro.messages.commands import Command
from crowdbaro.messages.maps import Box, SiteMapMessage
from crowdbaro.messages.types import MEASURED, EventMessage, Update
from crowdbaro.web.site_map import layout

TREND_EVERY_S, TREND_SAMPLES = 2, 90


class Controls(Protocol):
    """What the web asks of the service. Calls may wait, and raise InputError."""

    def ticking(self) -> bool: ...
    def heat_map(self, camera: str) -> bytes | None: ...
    def site_map(self) -> SiteMapMessage | None: ...
    def carry_out(self, command: Command) -> EventMessage: ...


@dataclass(frozen=True)
class SiteInfo:
    name: str
    simulated: bool
    ingest: str
    model: str
    engine: str
    area: str | None


@dataclass(frozen=True, eq=False)
class Shown:
    """One version of the site."""

    info: SiteInfo
    site: Site
    box: Box
    map_every_s: float
    cameras: dict[str, list[float]]  # x, y and heading
    zones_of: dict[str, list[str]]  # each camera
    editable: bool

    @cached_property
    def layout(self) -> dict[str, Any]:
        return layout(self.site, self.box)


class Board:
    def __init__(self, controls: Controls, history_dir: Path | None, shown: Shown) -> None:
        self.controls, self.history_dir, self.shown = controls, history_dir, shown
        self.update: Update | None = None
        self.news = 0  # updates so far that had events
        self.events: Counter[tuple[str, str, str]] = Counter()
        self.listeners: set[Callable[[], object]] = set()
        self.closed = False
        self.trends: deque[dict[str, list[float | None]]] = deque(maxlen=TREND_SAMPLES)
        self._sampled_s = -float("inf")
        self._encoded: tuple[Update, str] | None = None
        self._drawn: tuple[float, Shown, str] | None = None
        self._drawing = Lock()

    def publish(self, update: Update) -> None:
        self.events.update((each.zone, each.kind, each.state) for each in update.events if each.change in MEASURED)
        if (t_s := time.monotonic()) - self._sampled_s >= TREND_EVERY_S - 0.1:
            self._sampled_s = t_s
            self.trends.append({each.zone: [each.density_max, each.turbulence_max] for each in update.readings})
        self.update, self.news = update, self.news + bool(update.events)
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

    def map_text(self) -> str | None:
        with self._drawing:
            shown, t_s = self.shown, time.monotonic()
            if not (self._drawn and self._drawn[1] is shown and t_s - self._drawn[0] < shown.map_every_s):
                drawn = self.controls.site_map()
                self._drawn = (t_s, shown, message("map", drawn)) if drawn else None
            return self._drawn[2] if self._drawn else None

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
        receivers=[],
        areas=[],
        site_problem=None,
    )


def message(kind: str, content: Any) -> str:
    return to_json({kind: content}).decode()
