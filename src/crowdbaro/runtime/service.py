"""The live service: cameras in, and five times a second a tick out to the disk, the broker and the page."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from threading import Event
from typing import get_args

from crowdbaro.config.site import Site
from crowdbaro.core.events import LevelKind
from crowdbaro.core.field import CrowdField
from crowdbaro.core.tick import Tick
from crowdbaro.messages.commands import Command
from crowdbaro.messages.maps import SiteMapMessage
from crowdbaro.messages.types import EventMessage, Update
from crowdbaro.pipeline.division import checked_part
from crowdbaro.pipeline.setup import Rig, build_rig
from crowdbaro.runtime.archive import Archive
from crowdbaro.runtime.cameras import Cameras, Watch
from crowdbaro.runtime.clip_recorder import ClipRecorder
from crowdbaro.runtime.desk import Moment
from crowdbaro.runtime.memory import keep_trimmed
from crowdbaro.runtime.site_editor import SiteEditor
from crowdbaro.runtime.site_file import SiteFile
from crowdbaro.runtime.station import Options, Station
from crowdbaro.runtime.supervised_model import supervised
from crowdbaro.runtime.uplink import Uplink
from crowdbaro.store.history import About, field_layers
from crowdbaro.web.access import Access
from crowdbaro.web.app import web_app
from crowdbaro.web.board import Board, Shown, SiteInfo

CLOCK_STEP_S = 2.0
log = logging.getLogger(__name__)


class Service:
    def __init__(self, rig: Rig, options: Options, file: SiteFile | None = None) -> None:
        """Without its `file`, the site can't be changed."""
        self._watch, self._options, self._file = Watch(rig), options, file
        self._editable = file is not None and not rig.site.area  # the other areas read the same file
        self._station, self._clips = Station(rig.site, options), ClipRecorder(options.data_dir)
        self._cameras = Cameras(options.data_dir, options.loop, options.simulated)
        self._board = Board(self, options.data_dir, self._shown())
        self._field: CrowdField | None = None
        self._uplink: Uplink | None = None
        self._wall_start_s = -float("inf")

    def run(self, stop: Event) -> None:
        options, station, file = self._options, self._station, self._file
        with ExitStack() as stack:
            self._archive = stack.enter_context(closing(Archive(options.data_dir)))
            editor = stack.enter_context(closing(SiteEditor(file))) if file and self._editable else None
            station.open(stack, web_app(self._board, Access(options.listener.accounts(options.data_dir)), editor))
            stack.callback(self._board.close)
            stack.callback(lambda: self._clips.advance(self._watch.rig.site.clips, finishing=True))
            stack.callback(self._cameras.close)
            if self._watch.rig.site.area:
                self._uplink = Uplink(station.publisher, self._board, stop)
            keep_trimmed(stop)
            self._cameras.start_s = station.start_s
            self._take_up(self._watch)
            if file:
                file.prepare = self._prepare
                file.follow(stop)
            for now in station.beats(stop):
                self._tick(now)

    def ticking(self) -> bool:
        return self._station.ticking()

    def heat_map(self, camera: str) -> bytes | None:
        return self._cameras.heat_map(camera)

    def site_map(self) -> SiteMapMessage | None:
        field, site_map, update = self._field, self._watch.site_map, self._board.update
        if not (update and field and field.ground is site_map.ground):
            return None
        return site_map.pictures(field_layers(field), update.alerts)

    def carry_out(self, command: Command) -> EventMessage:
        return self._station.carry_out(command)

    def _prepare(self, whole: Site) -> Callable[[], None]:
        rig = self._watch.rig
        site = checked_part(whole, rig.site.area)
        same = (rig.site.model, rig.site.engine) == (site.model, site.engine)
        take_up = self._station.prepare(site)
        watch = Watch(build_rig(site, model_for=(lambda _: rig.model) if same else supervised))

        def in_a_tick() -> None:
            take_up()
            self._take_up(watch)

        return lambda: self._station.order(in_a_tick)

    def _take_up(self, watch: Watch) -> None:
        self._watch, self._wall_start_s, desk = watch, -float("inf"), self._station.desk
        for event in watch.monitor.alerts.resume(desk.measured(), desk.now.t_s):
            desk.receive(event)
        self._cameras.take_up(watch)
        self._board.shown = self._shown()
        log.info("%s", watch.rig.describe())

    def _shown(self) -> Shown:
        watch, rig, site = self._watch, self._watch.rig, self._watch.rig.site
        info = SiteInfo(
            site.name, self._options.simulated, rig.ingest, rig.model.info.name, rig.model.engine, site.area
        )
        cameras = {
            name: [*each.camera.position[:2].tolist(), each.camera.heading_deg] for name, each in rig.surveys.items()
        }
        site_map = watch.site_map
        return Shown(info, site, site_map.box, site_map.every_s, cameras, watch.monitor.zones_of, self._editable)

    def _tick(self, now: Moment) -> None:
        station, tick = self._station, self._cameras.tick(now.t_s)
        for event in tick.events:
            station.desk.receive(event)
        update = station.record(
            self._archive.problem,
            readings=[now.reading(each) for each in tick.readings],
            lines=[now.line(each) for each in tick.lines],
            cameras=self._cameras.statuses(),
            site_problem=self._file.problem if self._file else None,
        )
        self._field = tick.field
        station.send(update, self._show)
        self._keep(tick, update.events, now)

    def _show(self, update: Update) -> None:
        self._board.publish(update)
        if self._uplink:
            self._uplink.publish(update)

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
