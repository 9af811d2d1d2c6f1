"""One control room for a site's areas. It measures nothing, and no area's alert passes through it."""

import logging
import math
import secrets
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from threading import Event

from pydantic import TypeAdapter

from crowdbaro.alerts.silence import SilenceWatch
from crowdbaro.config.areas import HUB
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.readings import STALE_S, LineReading, ZoneReading
from crowdbaro.messages.commands import Acknowledge, Command, Drill
from crowdbaro.messages.maps import AreaMap, SiteMapMessage
from crowdbaro.messages.types import (
    AreaStatus,
    EventMessage,
    LineMessage,
    ReadingMessage,
    Signature,
    Update,
)
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.publisher import Heard
from crowdbaro.runtime.area_link import AreaLink
from crowdbaro.runtime.desk import Moment, check_seen
from crowdbaro.runtime.relay import Relay, UnansweredError
from crowdbaro.runtime.site_file import SiteFile
from crowdbaro.runtime.station import Options, Station
from crowdbaro.runtime.uplink import MAP_EVERY_S
from crowdbaro.web.access import Access
from crowdbaro.web.app import web_app
from crowdbaro.web.board import Board, Shown, SiteInfo
from crowdbaro.web.site_map import box_around, joined

STATE, MAP, EVENT = TypeAdapter(Update), TypeAdapter(AreaMap), TypeAdapter(EventMessage)
STRANGER = "The hub's site file lacks this area, so its alerts aren't shown here"
MAX_NEWS = 10_000  # areas' events between two ticks, which only the metrics count
log = logging.getLogger(__name__)


class Hub:
    def __init__(self, file: SiteFile, options: Options) -> None:
        assert file.site
        self._file, self._options, self._relay = file, options, Relay()
        self._site, self._links = file.site.part(HUB), dict[str, AreaLink]()
        self._station, self._board = Station(self._site, options), Board(self, None, _shown(self._site))
        self._news: deque[EventMessage] = deque(maxlen=MAX_NEWS)
        self._held: dict[str, tuple[Acknowledge, Signature]] = {}  # for alerts whose area is silent
        self._stranger = "", -math.inf  # an area that is heard and that the site file lacks, and when
        self._take_up(self._site)

    def run(self, stop: Event) -> None:
        station, options = self._station, self._options
        listeners = {
            topics.AREA_STATE.format(area="+"): self._hear_state,
            topics.AREA_MAP.format(area="+"): self._hear_map,
            topics.AREA_REPLY.format(area="+"): self._relay.hear,
            topics.ALERT.format(zone="+", kind="+"): self._hear_alert,
        }
        with ExitStack() as stack:
            station.open(stack, web_app(self._board, Access(options.listener.accounts(options.data_dir))), listeners)
            stack.callback(self._board.close)
            station.publisher.retained_for = self._retained_for
            silence = SilenceWatch(station.desk.latest.values(), f"{secrets.token_hex(4)}-")
            self._file.prepare = self._prepare
            self._file.follow(stop)
            for now in station.beats(stop):
                self._tick(now, silence)

    def ticking(self) -> bool:
        return self._station.ticking()

    def heat_map(self, camera: str) -> bytes | None:
        """No picture leaves its area."""
        return None

    def site_map(self) -> SiteMapMessage | None:
        now_s, update = time.monotonic(), self._board.update
        maps = {name: link.fresh_map(now_s) for name, link in self._links.items()}
        return joined(self._site, maps, update.alerts) if update else None

    def carry_out(self, command: Command) -> EventMessage:
        station, site = self._station, self._site
        if isinstance(command, Drill):
            zone = command.zone or next(iter(site.zones))
            if not (area := site.area_with("zones", zone)):
                raise InputError(f"there is no zone '{zone}'")
            return self._relay.ask(station.publisher, area, command.model_copy(update={"zone": zone}))
        alerts = self._board.update.alerts if self._board.update else []
        alert = next((each for each in alerts if each.id == command.alert), None)
        if not (alert and (link := self._links.get(alert.area or ""))):
            return station.carry_out(command)
        try:
            if not link.fresh(time.monotonic()):
                raise UnansweredError(f"the area '{link.name}' is silent, so its alerts can only be acknowledged")
            return self._relay.ask(station.publisher, link.name, command)
        except UnansweredError:
            if not isinstance(command, Acknowledge):
                raise
        # Else its alert would ring here until the area came back.
        check_seen(alert, command.level)
        held = (
            command.model_copy(update={"level": alert.level}),
            Signature(command.by, station.desk.now.time, command.note),
        )
        station.order(lambda: self._held.update({alert.id: held}))
        return replace(alert, acknowledged=held[1])

    def _prepare(self, whole: Site) -> Callable[[], None]:
        site = whole.part(HUB)
        take_up, shown = self._station.prepare(site), _shown(site)

        def in_a_tick() -> None:
            take_up()
            self._take_up(site)
            self._board.shown = shown

        return lambda: self._station.order(in_a_tick)

    def _take_up(self, site: Site) -> None:
        self._site, self._links = site, {name: self._links.get(name) or AreaLink(name) for name in site.areas}
        log.info("Site %s: the hub of %d areas, with %d cameras", site.name, len(site.areas), len(site.cameras))

    def _tick(self, now: Moment, silence: SilenceWatch) -> None:
        station, now_s = self._station, time.monotonic()
        states = {name: link.fresh(now_s) for name, link in self._links.items()}
        readings, lines, causes = self._readings(now, states)
        for event in silence.update(round(now.t_s, 2), station.publisher.connected, causes):
            station.desk.receive(event)
        self._pass_held_on(states)
        station.publisher.online = any(states.values())
        own = station.record(readings=[], lines=[], cameras=[], site_problem=self._file.problem)
        heard, areas = list(filter(None, states.values())), self._site.areas
        strangers = [AreaStatus(self._stranger[0], True, None, 0, 0, [STRANGER])] * (
            now_s - self._stranger[1] < STALE_S
        )
        whole = replace(
            own,
            readings=readings,
            lines=lines,
            events=own.events + [self._news.popleft() for _ in range(len(self._news))],
            alerts=list(self._alerts(own.alerts)),
            cameras=[each for name, link in self._links.items() for each in link.cameras(areas[name], now_s)],
            areas=[link.status(areas[name], now_s) for name, link in self._links.items()] + strangers,
            undelivered=own.undelivered + sum(state.undelivered for state in heard),
            receivers=[each.joined(other for state in heard for other in state.receivers) for each in own.receivers],
        )
        station.send(own, lambda _: self._board.publish(whole))

    def _readings(
        self, now: Moment, states: dict[str, Update | None]
    ) -> tuple[list[ReadingMessage], list[LineMessage], dict[str, str | None]]:
        """For every zone and line of the hub's own site file, and why a zone's is unknown."""
        t_s, readings, lines, causes = round(now.t_s, 2), [], [], dict[str, str | None]()
        for name, state in states.items():
            of_zones = {each.zone: each for each in state.readings} if state else {}
            of_lines = {each.line: each for each in state.lines} if state else {}
            cause = f"The area {name} {'runs a site file without this zone' if state else 'is silent'}"
            for zone in self._site.areas[name].zones:
                readings.append(of_zones.get(zone) or now.reading(ZoneReading.unknown(t_s, zone)))
                # An area that comes back with no picture takes a moment to say so itself.
                own_word = zone in of_zones and (readings[-1].count is not None or self._blind(name, zone))
                causes[zone] = None if own_word or (zone in of_zones and not self._is_silenced(zone)) else cause
            for line in self._site.areas[name].lines:
                lines.append(of_lines.get(line) or now.line(LineReading(t_s, line, None, None, 0)))
        return readings, lines, causes

    def _is_silenced(self, zone: str) -> bool:
        alert = self._station.desk.latest.get((zone, "blind"))
        return alert is not None and alert.state == "firing"

    def _blind(self, area: str, zone: str) -> EventMessage | None:
        """The area's own alert, if it is firing."""
        alert = self._links[area].alerts.get((zone, "blind"))
        return alert if alert and alert.state == "firing" else None

    def _alerts(self, own: list[EventMessage]) -> Iterator[EventMessage]:
        """A zone has one blind alert: the hub's while it fires, and else the area's."""
        alerts = {(each.zone, str(each.kind)): each for each in own}
        for link in self._links.values():
            for key, alert in link.alerts.items():
                if not (ours := alerts.get(key)) or (ours.state != "firing" and alert.state == "firing"):
                    alerts[key] = alert
        for alert in alerts.values():
            held = self._held.get(alert.id)
            yield replace(alert, acknowledged=held[1]) if held and held[0].level == alert.level else alert

    def _pass_held_on(self, states: dict[str, Update | None]) -> None:
        if not self._held:
            return
        alerts = {each.id: each for link in self._links.values() for each in link.alerts.values()}
        for alert_id, (command, _) in list(self._held.items()):
            if not (alert := alerts.get(alert_id)):
                del self._held[alert_id]
            elif states.get(alert.area or ""):  # if this is lost too, the alert rings again
                self._station.publisher.send(topics.AREA_COMMAND.format(area=alert.area), command)
                del self._held[alert_id]

    def _retained_for(self, event: EventMessage) -> EventMessage | None:
        """A zone's blind topic is its area's too, so it must not be called resolved while the area's alert fires."""
        area = self._site.area_with("zones", event.zone)
        if event.state == "firing" or not area:
            return event
        return (self._blind(area, event.zone) or event) if self._links[area].fresh(time.monotonic()) else None

    def _hear_state(self, heard: Heard) -> None:
        if not (link := self._links.get(name := heard.topic.split("/")[1])):
            self._stranger = name[:64], time.monotonic()
        elif not heard.retained:
            link.hear(state := STATE.validate_json(heard.payload), time.monotonic())
            self._news.extend(state.events)

    def _hear_map(self, heard: Heard) -> None:
        if not heard.retained and (link := self._links.get(heard.topic.split("/")[1])):
            link.hear_map(MAP.validate_json(heard.payload))

    def _hear_alert(self, heard: Heard) -> None:
        if heard.payload and (link := self._links.get((alert := EVENT.validate_json(heard.payload)).area or "")):
            link.recall(alert)


def _shown(site: Site) -> Shown:
    return Shown(SiteInfo(site.name, False, "", "", "", HUB), site, box_around(site), MAP_EVERY_S, {}, {}, False)
