"""The latest update, kept for whoever asks over HTTP."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from crowdbaro.messages.types import Update


@dataclass(frozen=True)
class SiteInfo:
    name: str
    simulated: bool
    ingest: str
    model: str
    engine: str


class Board:
    def __init__(self, site: SiteInfo, ticking: Callable[[], bool], heat_map: Callable[[str], bytes | None]) -> None:
        self.site, self.ticking, self.heat_map = site, ticking, heat_map
        self.update: Update | None = None
        self.events: Counter[tuple[str, str, str]] = Counter()
        self.closed = False

    def publish(self, update: Update) -> None:
        self.events.update((event.zone, event.kind, event.state) for event in update.events)
        self.update = update

    def close(self) -> None:
        """End the streams to open pages."""
        self.closed = True
