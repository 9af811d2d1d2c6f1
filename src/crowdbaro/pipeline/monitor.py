"""The middle of the product: observations in, readings and alert events out. It has no clock of its own."""

from collections.abc import Mapping

import numpy as np

from crowdbaro.alerts.machine import AlertMachine
from crowdbaro.alerts.watches import Scene
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.field import Overlap
from crowdbaro.core.observation import Observation, View
from crowdbaro.core.readings import STALE_S, Reader, zone_readings
from crowdbaro.core.tick import Tick
from crowdbaro.core.window import SourceWindow

SLOW_STALE_S = 2.8  # in place of STALE_S, for a source that takes over a second between frames


class Monitor:
    def __init__(self, site: Site, views: Mapping[str, View], id_prefix: str = "") -> None:
        self.ground = ground = next(iter(views.values())).ground
        self._overlap = Overlap(ground, list(views.values()))
        places = [*(f"zones.{name}" for name in ground.zones), *(f"lines.{name}" for name in ground.lines)]
        cause = "no camera sees it near enough to measure; check it against the cameras' points"
        if unseen := [place for place, share in zip(places, self._overlap.coverage, strict=True) if share == 0]:
            raise InputError("\n".join(str(site.error(place, cause)) for place in unseen))
        self.full_coverage = dict(zip(ground.zones, self._overlap.coverage.tolist(), strict=False))
        self.zones_of = {source: view.zones() for source, view in views.items()}
        self.alerts = AlertMachine(site, self.full_coverage, id_prefix)
        density_rules = [site.rules(zone).density for zone in site.zones]
        self._reader = Reader(ground, np.array([(rule.warning, rule.critical) for rule in density_rules]))
        self._windows: dict[str, SourceWindow] = {}
        self._fresh_until_s: dict[str, float] = {}
        self._troubles: dict[str, str | None] = {}
        self.starting = True
        self._started_s: float | None = None

    def observe(self, source: str, observation: Observation, now_s: float) -> None:
        """`now_s` is the site's time, which only judges freshness. Motion keeps the source's own time."""
        window = self._windows.get(source)
        slow = window is not None and observation.t_s - window.latest.t_s > STALE_S / 2
        self._fresh_until_s[source] = now_s + (SLOW_STALE_S if slow else STALE_S)
        self._troubles[source] = observation.remark
        if window:
            window.add(observation)
        else:
            self._windows[source] = SourceWindow(observation)

    def report(self, source: str, trouble: str) -> None:
        """Why a source measures nothing, for the alerts of its zones to say."""
        self._troubles[source] = trouble

    def tick(self, now_s: float) -> Tick:
        fresh = [window for source, window in self._windows.items() if now_s <= self._fresh_until_s[source]]
        if (views := [window.latest.places.view for window in fresh]) != self._overlap.views:
            self._overlap = Overlap(self.ground, views)
        field = self._overlap.blend(fresh)
        table, lines = self._reader(field, now_s)
        readings = zone_readings(round(now_s, 2), list(self.ground.zones), table)
        # A source gets as long to start as it would get to fall silent.
        self._started_s = now_s if self._started_s is None else self._started_s
        self.starting = now_s - self._started_s < STALE_S and len(self._windows) < len(self.zones_of)
        if self.starting:
            return Tick(now_s, field, table, readings, lines, [])
        scene = Scene(field, self._reader.sway, self._troubles_by_zone())
        return Tick(now_s, field, table, readings, lines, self.alerts.update(readings, scene))

    def _troubles_by_zone(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for source, trouble in self._troubles.items():
            for zone in self.zones_of[source] if trouble else ():
                found.setdefault(zone, []).append(f"Camera {source}: {trouble}")
        return found
