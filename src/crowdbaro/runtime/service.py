"""The live service: cameras in, and five times a second a tick out to the disk, the broker and the page."""

import logging
import secrets
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from threading import Event, Lock

from crowdbaro.config.sources import source_kind
from crowdbaro.core.observation import Observation
from crowdbaro.core.pressure import STEP_S
from crowdbaro.messages.types import ReadingMessage, Sink, Update
from crowdbaro.mqtt.publisher import Publisher
from crowdbaro.pipeline.monitor import STALE_S, Monitor
from crowdbaro.pipeline.setup import Rig
from crowdbaro.runtime.http import serving
from crowdbaro.runtime.live_camera import LiveCamera
from crowdbaro.store.event_log import EventLog
from crowdbaro.web.app import web_app
from crowdbaro.web.board import Board, SiteInfo

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    port: int
    mqtt_port: int
    data_dir: Path
    loop: bool = False
    simulated: bool = False


class Service:
    def __init__(self, rig: Rig, options: Options) -> None:
        self._rig, self._options = rig, options
        self._monitor = Monitor(rig.site, rig.views, id_prefix=f"{secrets.token_hex(4)}-")
        self._monitor_lock = Lock()
        self._start_s = self._ticked_s = -float("inf")
        self._cameras = {
            name: LiveCamera(
                name,
                source,
                rig.steps[name],
                self._observe,
                recorded=options.simulated or source_kind(rig.site.source(name)) == "file",
                loop=options.loop,
            )
            for name, source in rig.sources.items()
        }

    def run(self, stop: Event) -> None:
        rig, options = self._rig, self._options
        board = Board(
            SiteInfo(rig.site.name, options.simulated, rig.ingest, rig.model.info.name, rig.model.engine),
            self._ticking,
            self._heat_map,
        )
        with ExitStack() as stack:
            store = stack.enter_context(closing(EventLog(options.data_dir, rig.site.name)))
            self._monitor.alerts.resume(store.latest.values())
            page = stack.enter_context(serving(web_app(board), options.port))
            stack.callback(board.close)
            publisher = Publisher(self._broker_url(stack), rig.site.name, store.undelivered_at_start)
            stack.callback(self._stop_cameras)
            stack.callback(lambda: store.mark_delivered(publisher.newly_confirmed()))
            stack.callback(publisher.close)
            log.info("%s", rig.describe())
            log.info(
                "Page: %s   MQTT: %s, topics %s/#   Events: %s",
                page,
                publisher.address,
                publisher.root,
                options.data_dir,
            )
            self._start_s = time.monotonic()
            for camera in self._cameras.values():
                camera.start()
            sinks: list[Sink] = [publisher, board]
            # Ticks keep to the clock's own beat, so a slow one is not made up for with a burst.
            while not stop.wait(STEP_S - (time.monotonic() - self._start_s - STEP_S / 2) % STEP_S):
                store.mark_delivered(publisher.newly_confirmed())
                update = self._tick(store, publisher)
                for sink in sinks:
                    sink.publish(update)
                self._ticked_s = time.monotonic()

    def _tick(self, store: EventLog, publisher: Publisher) -> Update:
        with self._monitor_lock:
            tick = self._monitor.tick(time.monotonic() - self._start_s)
        now = datetime.now(UTC)
        events = store.append(tick.events, now)
        for event in events:
            log.warning("%s", event.summary())
        return Update(
            now,
            [
                ReadingMessage(**vars(each), time=now, valid_until=now + timedelta(seconds=STALE_S))
                for each in tick.readings
            ],
            events,
            [alert for alert in store.latest.values() if alert.zone in self._rig.site.zones],
            [camera.status() for camera in self._cameras.values()],
            publisher.connected,
            publisher.undelivered,
            store.problem,
        )

    def _broker_url(self, stack: ExitStack) -> str:
        if url := self._rig.site.mqtt.url:
            return url
        from crowdbaro.mqtt.broker import embedded_broker  # slow to import, and most large sites name their own

        return stack.enter_context(embedded_broker(self._options.mqtt_port))

    def _observe(self, camera: str, observation: Observation, arrived_s: float) -> None:
        with self._monitor_lock:
            self._monitor.observe(camera, observation, arrived_s - self._start_s)

    def _ticking(self) -> bool:
        return time.monotonic() - self._ticked_s < STALE_S

    def _heat_map(self, camera: str) -> bytes | None:
        return self._cameras[camera].heat_map() if camera in self._cameras else None

    def _stop_cameras(self) -> None:
        for camera in self._cameras.values():
            camera.stop()
        deadline_s = time.monotonic() + STALE_S
        for camera in self._cameras.values():
            camera.join(max(0, deadline_s - time.monotonic()))
