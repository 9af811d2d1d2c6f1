"""The site's live cameras and the monitor that they feed, through changes to the site file."""

import logging
import secrets
import time
from functools import partial
from pathlib import Path
from threading import Lock

from crowdbaro.config.limits import limit_grids
from crowdbaro.config.sources import source_kind
from crowdbaro.core.observation import Observation
from crowdbaro.core.readings import STALE_S
from crowdbaro.core.tick import Tick
from crowdbaro.messages.types import CameraStatus
from crowdbaro.pipeline.heat_map import HeatMap
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.setup import Rig
from crowdbaro.runtime.clip_recorder import Reel
from crowdbaro.runtime.governor import Concern, Governor, Rate
from crowdbaro.runtime.landmark_files import LandmarkFile
from crowdbaro.runtime.live_camera import Duty, LiveCamera
from crowdbaro.web.site_map import SiteMap

log = logging.getLogger(__name__)


class Watch:
    """One version of the site, ready to be watched. Making it is the last thing that can refuse a site file."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self.concern = rig, Concern(rig.site)
        self.monitor = Monitor(rig.site, rig.views, id_prefix=f"{secrets.token_hex(4)}-")
        sights, limits = (
            {name: step.footprint.sight for name, step in rig.steps.items()},
            limit_grids(rig.site, self.monitor.ground, "density"),
        )
        self.heat_maps = {name: HeatMap(sight, limits) for name, sight in sights.items()}
        self.reels = {name: Reel(sight) for name, sight in sights.items() if rig.site.clips.enabled}
        self.site_map = SiteMap(rig.site, self.monitor.ground)


class Cameras:
    def __init__(self, data_dir: Path, loop: bool, simulated: bool) -> None:
        self._data_dir, self._loop, self._simulated = data_dir, loop, simulated
        self.start_s, self._lock, self._governor = time.monotonic(), Lock(), Governor()
        self._live: dict[str, LiveCamera] = {}
        self._opened: dict[str, tuple[str, str]] = {}
        self._slowed = 0

    def take_up(self, watch: Watch) -> None:
        """A camera whose source hasn't changed stays connected."""
        self.watch, rig, live = watch, watch.rig, {}
        opened = {name: (rig.site.source(name), rig.ingest) for name in rig.sources}
        for name, camera in self._live.items():
            if opened.get(name) != self._opened[name]:
                camera.stop()
        for name, step in rig.steps.items():
            landmarks = LandmarkFile(self._data_dir, name, rig.site.cameras[name], step.aim)
            deliver = partial(self._observe, watch.monitor, name, landmarks)
            duty = Duty(
                step, watch.heat_maps[name], deliver, partial(self._report, watch.monitor, name), watch.reels.get(name)
            )
            if opened[name] == self._opened.get(name):
                live[name] = self._live[name]
                live[name].duty = duty
            else:
                recorded = self._simulated or source_kind(opened[name][0]) == "file"
                live[name] = LiveCamera(name, rig.sources[name], duty, recorded=recorded, loop=self._loop)
                live[name].start()
        self._live, self._opened = live, opened

    def tick(self, t_s: float) -> Tick:
        with self._lock:
            tick = self.watch.monitor.tick(t_s)
        self._govern(tick)
        return tick

    def statuses(self) -> list[CameraStatus]:
        return [camera.status() for camera in self._live.values()]

    def heat_map(self, name: str) -> bytes | None:
        return camera.heat_map() if (camera := self._live.get(name)) else None

    def close(self) -> None:
        for camera in self._live.values():
            camera.stop()
        deadline_s = time.monotonic() + STALE_S
        for camera in self._live.values():
            camera.join(max(0, deadline_s - time.monotonic()))

    def _govern(self, tick: Tick) -> None:
        # One camera that lags may have a poor link. The machine is short of time when several do.
        overloaded = sum(camera.overloaded for camera in self._live.values()) > len(self._live) / 5
        timed = [camera for camera in self._live.values() if camera.rate != Rate.KEY_FRAMES]
        starved = sum(camera.starved for camera in timed) > len(timed) / 5
        of_zones = {reading.zone: self.watch.concern(reading) for reading in tick.readings}
        concerns = {
            name: max((of_zones[zone] for zone in zones), default=0)
            for name, zones in self.watch.monitor.zones_of.items()
        }
        rates = self._governor.rates(tick.t_s, overloaded, concerns, starved)
        for name, rate in rates.items():
            self._live[name].rate = rate
        if (slowed := sum(rate != Rate.FULL for rate in rates.values())) != self._slowed:
            cause = f"The machine is overloaded: the {slowed} calmest of {len(rates)} cameras are analysed less often"
            log.warning("%s", cause if slowed else "Every camera is analysed at the full rate again")
        self._slowed = slowed

    def _observe(
        self, monitor: Monitor, name: str, landmarks: LandmarkFile, observation: Observation, taken_s: float
    ) -> None:
        _ = observation.fields  # worked out here, so that the lock is held briefly
        with self._lock:
            monitor.observe(name, observation, taken_s - self.start_s)
        landmarks.save()

    def _report(self, monitor: Monitor, name: str, problem: str) -> None:
        with self._lock:
            monitor.report(name, problem)
