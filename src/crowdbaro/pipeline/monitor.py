"""The middle of the product: observations in, readings and alert events out. It has no clock of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from crowdbaro.alerts.machine import AlertMachine
from crowdbaro.config.site import Site
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.field import CrowdField, blend, seen_by
from crowdbaro.core.observation import Observation, View
from crowdbaro.core.readings import ZoneReading, coverage, zone_readings
from crowdbaro.core.window import SourceWindow

STALE_S = 2.0  # a source that has been silent for longer measures nothing


@dataclass(frozen=True)
class Tick:
    t_s: float
    field: CrowdField
    readings: list[ZoneReading]
    events: list[AlertEvent]


class Monitor:
    def __init__(self, site: Site, views: Sequence[View], id_prefix: str = "") -> None:
        self._ground = views[0].ground
        seen = seen_by(self._ground, views)
        self.full_coverage = {name: coverage(seen, zone) for name, zone in self._ground.zones.items()}
        for name, share in self.full_coverage.items():
            if share == 0:
                raise site.error(
                    f"zones.{name}", "no camera sees it near enough to measure; check it against the cameras' points"
                )
        self.alerts = AlertMachine(
            self._ground, {name: site.rules(name) for name in site.zones}, self.full_coverage, id_prefix
        )
        self._windows: dict[str, SourceWindow] = {}
        self._heard_s: dict[str, float] = {}
        self._silent_views = len(views)

    def observe(self, source: str, observation: Observation, now_s: float) -> None:
        """`now_s` is the site's time, which only judges freshness. Motion keeps the source's own time."""
        if source in self._windows:
            self._windows[source].add(observation)
        else:
            self._windows[source] = SourceWindow(observation)
            self._silent_views -= 1
        self._heard_s[source] = now_s

    def tick(self, now_s: float) -> Tick:
        fresh = [window for source, window in self._windows.items() if now_s - self._heard_s[source] <= STALE_S]
        field = blend(self._ground, fresh)
        readings = zone_readings(field, now_s)
        # A source gets as long to start as it would get to fall silent.
        starting = now_s < STALE_S and self._silent_views > 0
        return Tick(now_s, field, readings, [] if starting else self.alerts.update(field, readings))
