"""The live service: cameras in, and five times a second a tick out to the disk, the broker and the page."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any, TypeVar, get_args

from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.events import Level, LevelKind
from crowdbaro.core.pressure import STEP_S
from crowdbaro.core.tick import Tick
from crowdbaro.messages.types import EventMessage, LineMessage, ReadingMessage, Sink, Update
from crowdbaro.mqtt.broker import EmbeddedBroker
from crowdbaro.mqtt.publisher import Publisher, root_topic
from crowdbaro.pipeline.monitor import STALE_S
from crowdbaro.pipeline.setup import Rig, build_rig
from crowdbaro.runtime.archive import Archive
from crowdbaro.runtime.cameras import Cameras, Watch
from crowdbaro.runtime.clip_recorder import ClipRecorder
from crowdbaro.runtime.desk import Desk, Moment
from crowdbaro.runtime.http import Listener, serving
from crowdbaro.runtime.site_editor import SiteEditor
from crowdbaro.runtime.site_file import SiteFile
from crowdbaro.runtime.supervised_model import supervised
from crowdbaro.store.event_log import EventLog
from crowdbaro.store.history import About
from crowdbaro.web.access import Access
from crowdbaro.web.app import web_app
from crowdbaro.web.board import MEASURED, Board, Shown, SiteInfo

ORDER_S = 5.0  # that a request waits for its tick
PRUNE_EVERY_S = 3600
CLOCK_STEP_S = 2.0
Result = TypeVar("Result")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    listener: Listener
    mqtt_port: int
    data_dir: Path
    loop: bool = False
    simulated: bool = False


class Service:
    def __init__(self, rig: Rig, options: Options, file: SiteFile | None = None) -> None:
        """Without its `file`, the site can't be changed."""
        self._watch, self._options, self._file = Watch(rig), options, file
        self._cameras, self._clips = (
            Cameras(options.data_dir, options.loop, options.simulated),
            ClipRecorder(options.data_dir),
        )
        self._board = Board(self, options.data_dir, self._shown())
        self._orders: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._ticked_s = self._wall_start_s = self._pruned_s = -float("inf")

    def run(self, stop: Event) -> None:
        site, options, board = self._watch.rig.site, self._options, self._board
        with ExitStack() as stack:
            target, broker = site.broker(), None
            if not target:  # it starts up beside all the rest
                password, status = site.mqtt.password(site.folder), f"{root_topic(site.name)}/status"
                broker = stack.enter_context(closing(EmbeddedBroker(site.mqtt, password, options.mqtt_port, status)))
                target = broker.target
            self._store = store = stack.enter_context(closing(EventLog(options.data_dir, site.name)))
            self._archive = stack.enter_context(closing(Archive(options.data_dir)))
            editor = stack.enter_context(closing(SiteEditor(self._file))) if self._file else None
            access = Access(options.listener.accounts(options.data_dir))
            page = stack.enter_context(serving(web_app(board, access, editor), options.listener))
            stack.callback(board.close)
            if broker:
                broker.wait()
            self._publisher = publisher = Publisher(target, site.name, store.undelivered_at_start)
            stack.callback(lambda: self._clips.advance(self._watch.rig.site.clips, finishing=True))
            stack.callback(self._cameras.close)
            stack.callback(lambda: store.mark_delivered(publisher.newly_confirmed()))
            stack.callback(publisher.close)
            self._cameras.start_s = time.monotonic()
            self._desk = Desk(site, store.last_at_start, store.sequence_at_start, self._now())
            self._take_up(self._watch)
            topics = f"{publisher.address}, topics {publisher.root}/#"
            log.info("Page: %s   MQTT: %s   Events: %s", page, topics, options.data_dir)
            if self._file:
                self._file.prepare = self._prepare
                self._file.follow(stop)
            # Ticks keep to the clock's own beat, so a slow one is not made up for with a burst.
            while not stop.wait(STEP_S - (self._cameras.now_s() - STEP_S / 2) % STEP_S):
                store.mark_delivered(publisher.newly_confirmed())
                self._tick([publisher, board, *filter(None, [broker])])

    def ticking(self) -> bool:
        return time.monotonic() - self._ticked_s < STALE_S

    def heat_map(self, camera: str) -> bytes | None:
        return self._cameras.heat_map(camera)

    def acknowledge(self, alert_id: str, level: Level | None, by: str, note: str) -> None:
        self._order(lambda: self._desk.acknowledge(alert_id, level, by, note))

    def shelve(self, alert_id: str, by: str, reason: str, minutes: float) -> None:
        self._order(lambda: self._desk.shelve(alert_id, by, reason, minutes))

    def unshelve(self, alert_id: str) -> None:
        self._order(lambda: self._desk.unshelve(alert_id))

    def drill(self, zone: str | None, level: Level, seconds: float) -> EventMessage:
        return self._order(lambda: self._desk.drill(zone, level, seconds))

    def _order(self, work: Callable[[], Result]) -> Result:
        """Have the next tick do something, and wait until what came of it is on disk and on its way."""
        done: Future[Result] = Future()
        self._orders.put((work, done))
        try:
            return done.result(ORDER_S)
        except TimeoutError:
            if done.cancel():
                raise InputError("the pipeline isn't ticking, so nothing was done") from None
            return done.result()

    def _prepare(self, site: Site) -> Callable[[], None]:
        rig = self._watch.rig
        same = (rig.site.model, rig.site.engine) == (site.model, site.engine)
        watch = Watch(build_rig(site, model_for=(lambda _: rig.model) if same else supervised))
        return lambda: self._order(lambda: self._take_up(watch))

    def _take_up(self, watch: Watch) -> None:
        self._watch, self._desk.site, self._wall_start_s = watch, watch.rig.site, -float("inf")
        for event in watch.monitor.alerts.resume(self._desk.measured(), self._desk.now.t_s):
            self._desk.receive(event)
        self._cameras.take_up(watch)
        self._board.shown = self._shown()
        log.info("%s", watch.rig.describe())

    def _shown(self) -> Shown:
        rig = self._watch.rig
        info = SiteInfo(rig.site.name, self._options.simulated, rig.ingest, rig.model.info.name, rig.model.engine)
        cameras = {
            name: [*each.camera.position[:2].tolist(), each.camera.heading_deg] for name, each in rig.surveys.items()
        }
        return Shown(info, self._watch.site_map, cameras, self._watch.monitor.zones_of, editable=self._file is not None)

    def _tick(self, sinks: list[Sink]) -> None:
        desk, now, answers = self._desk, self._now(), []
        desk.advance(now)
        for work, done in (self._orders.get() for _ in range(self._orders.qsize())):
            if done.set_running_or_notify_cancel():
                try:
                    answers.append((done, work()))
                except InputError as error:
                    done.set_exception(error)
        tick = self._cameras.tick(now.t_s)
        for event in tick.events:
            desk.receive(event)
        desk.storage(problem := self._store.problem or self._archive.problem)
        self._store.append(events := desk.take())
        for event in events:
            log.warning(
                "%s", event.summary() if event.change in MEASURED else f"{event.zone}: {event.kind} {event.change}"
            )
        times: dict[str, Any] = {"time": now.time, "valid_until": now.time + timedelta(seconds=STALE_S)}
        update = Update(
            desk.site.name,
            now.time,
            [ReadingMessage(**vars(each), **times) for each in tick.readings],
            [LineMessage(**vars(each), **times) for each in tick.lines],
            events,
            *desk.current(),
            self._cameras.statuses(),
            self._publisher.connected,
            self._publisher.undelivered,
            problem,
            self._file.problem if self._file else None,
        )
        self._board.field, self._ticked_s = tick.field, time.monotonic()
        for sink in sinks:
            sink.publish(update)
        for done, answer in answers:
            done.set_result(answer)
        self._keep(tick, events, now)

    def _keep(self, tick: Tick, events: list[EventMessage], now: Moment) -> None:
        """What is kept for looking back: the history, and clips."""
        watch, rig = self._watch, self._watch.rig
        if abs((wall_start_s := now.time.timestamp() - now.t_s) - self._wall_start_s) > CLOCK_STEP_S:
            about = About(
                rig.site,
                watch.monitor.full_coverage,
                rig.describe(),
                False,
                rig.calibrations(),
                self._options.simulated,
            )
            self._wall_start_s = wall_start_s
            self._archive.begin(about, watch.monitor.ground.grid, wall_start_s)
        if not watch.monitor.starting:
            self._archive.add(tick)
        for event in events:
            if event.change == "raised" and event.kind in get_args(LevelKind):
                seeing = watch.monitor.zones_of
                self._clips.alerted(event.id, (each for each in watch.reels.items() if event.zone in seeing[each[0]]))
        self._clips.advance(rig.site.clips)
        if now.t_s - self._pruned_s >= PRUNE_EVERY_S:
            self._pruned_s = now.t_s
            self._store.forget_before(now.time - timedelta(days=rig.site.keep_events_days))

    def _now(self) -> Moment:
        return Moment(self._cameras.now_s(), datetime.now(UTC))
