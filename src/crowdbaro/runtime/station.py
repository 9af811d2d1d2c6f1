"""What a service and a hub share: the beat, the desk, and each event's way to the disk and out."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any, TypeVar

from starlette.types import ASGIApp

from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.core.pressure import STEP_S
from crowdbaro.core.readings import STALE_S
from crowdbaro.messages.commands import Command
from crowdbaro.messages.types import MEASURED, EventMessage, Sink, Update
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.broker import EmbeddedBroker
from crowdbaro.mqtt.publisher import Listeners, Publisher
from crowdbaro.receivers.channels import channels
from crowdbaro.receivers.routing import Channel
from crowdbaro.runtime.couriers import Couriers
from crowdbaro.runtime.desk import Desk, Moment
from crowdbaro.runtime.http import Listener, serving
from crowdbaro.runtime.inbox import Inbox
from crowdbaro.runtime.systemd import Heartbeat
from crowdbaro.store.event_log import EventLog

ORDER_S = 5.0  # that a request waits for its tick
PRUNE_EVERY_S = 3600
Result = TypeVar("Result")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    listener: Listener
    mqtt_port: int
    data_dir: Path
    loop: bool = False
    simulated: bool = False
    channels: Mapping[str, Channel] = field(default_factory=dict)  # beside the site file's receivers
    sinks: tuple[Sink, ...] = ()


class Station:
    def __init__(self, site: Site, options: Options) -> None:
        self._site, self._options, self._channels = site, options, channels(site)
        self._orders: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._answers: list[tuple[Future[Any], Any]] = []
        self._ticked_s = self._pruned_s = -float("inf")

    def open(self, stack: ExitStack, app: ASGIApp, listeners: Listeners | None = None) -> None:
        """Everything is closed with `stack`. The log says where the page is."""
        site, options, broker = self._site, self._options, None
        self._sinks: list[Sink] = [Heartbeat(), *options.sinks]
        if not (target := site.broker()):  # it starts up beside all the rest
            broker = stack.enter_context(closing(EmbeddedBroker(site, options.mqtt_port)))
            target = broker.target
            self._sinks.append(broker)
        self._store = store = stack.enter_context(closing(EventLog(options.data_dir, site.full_name)))
        page = stack.enter_context(serving(app, options.listener))
        if broker:
            broker.wait()
        self._inbox = Inbox(site)
        self.publisher = Publisher(
            target, site, store.undelivered_at_start, {**self._inbox.listeners(), **(listeners or {})}
        )
        self._couriers = Couriers(
            {**self._channels, **options.channels}, store.places, store.backlog_at_start, store.sequence_at_start
        )
        for step in (self._note_deliveries, self._couriers.close, self.publisher.close):
            stack.callback(step)
        self.start_s = time.monotonic()
        self.desk = Desk(site, store.last_at_start, store.sequence_at_start, self._now())
        where = f"{self.publisher.address}, topics {topics.root_of(site)}/#"
        log.info("Page: %s   MQTT: %s   Events: %s", page, where, options.data_dir)

    def prepare(self, site: Site) -> Callable[[], None]:
        """Checks a changed site's receivers, and gives what a tick must call to put it in force."""
        ways = {**channels(site), **self._options.channels}

        def take_up() -> None:
            self._site = self.desk.site = self.publisher.site = site
            self._couriers.take_up(ways)

        return take_up

    def ticking(self) -> bool:
        return time.monotonic() - self._ticked_s < STALE_S

    def order(self, work: Callable[[], Result]) -> Result:
        """Have the next tick do something, and wait until what came of it is on disk and on its way."""
        done: Future[Result] = Future()
        self._orders.put((work, done))
        try:
            return done.result(ORDER_S)
        except TimeoutError:
            if done.cancel():
                raise InputError("the pipeline isn't ticking, so nothing was done") from None
            return done.result()

    def carry_out(self, command: Command) -> EventMessage:
        return self.order(lambda: self.desk.carry_out(command))

    def beats(self, stop: Event) -> Iterator[Moment]:
        """Each tick's time, once its orders are done. The tick then calls `record` and `send`."""
        # Ticks keep to the clock's own beat, so a slow one is not made up for with a burst.
        while not stop.wait(STEP_S - (self._now().t_s - STEP_S / 2) % STEP_S):
            self._note_deliveries()
            self.desk.advance(now := self._now())
            for work, done in (self._orders.get() for _ in range(self._orders.qsize())):
                if done.set_running_or_notify_cancel():
                    try:
                        self._answers.append((done, work()))
                    except InputError as error:
                        done.set_exception(error)
            self._replies = self._inbox.carried_out(self.desk)
            yield now
            if now.t_s - self._pruned_s >= PRUNE_EVERY_S:
                self._pruned_s = now.t_s
                self._store.forget_before(now.time - timedelta(days=self._site.keep_events_days))

    def record(self, disk_problem: str | None = None, **measured: Any) -> Update:
        """Store the desk's new events. `measured` is the rest of the update."""
        desk, publisher = self.desk, self.publisher
        desk.storage(problem := self._store.problem or disk_problem)
        self._store.append(events := desk.take())
        self._couriers.post(events)
        for event in events:
            log.warning("%s", _in_words(event))
        alerts, removed = desk.current()
        return Update(
            site=desk.site.name,
            time=desk.now.time,
            events=events,
            alerts=alerts,
            removed=removed,
            broker_connected=publisher.connected,
            undelivered=publisher.undelivered,
            store_problem=problem,
            receivers=self._couriers.statuses(),
            **measured,
        )

    def send(self, update: Update, show: Callable[[Update], None]) -> None:
        self._ticked_s = time.monotonic()
        self.publisher.publish(update)
        show(update)
        for sink in self._sinks:
            sink.publish(update)
        for topic, reply in self._replies:
            self.publisher.send(topic, reply)
        while self._answers:
            done, answer = self._answers.pop()
            done.set_result(answer)

    def _note_deliveries(self) -> None:
        self._store.mark_delivered(self.publisher.newly_confirmed())
        self._store.mark_places(self._couriers.places())

    def _now(self) -> Moment:
        return Moment(time.monotonic() - self.start_s, datetime.now(UTC))


def _in_words(event: EventMessage) -> str:
    return event.summary() if event.change in MEASURED else f"{event.zone}: {event.kind} {event.change}"
