"""Publishes readings and alerts. An event is sent until the broker confirms it."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from pydantic_core import to_json

from crowdbaro.config.areas import HUB
from crowdbaro.config.mqtt import Target
from crowdbaro.config.site import Site
from crowdbaro.messages.types import EventMessage, Update
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.home_assistant import discovery

KEEPALIVE_S = 5  # a broker sends the last will after one and a half of these
HUNG_S = 4.0  # without a tick
READING_EVERY_S = 0.3  # so, every second tick
COMPLAIN_EVERY_S = 60
MAX_UNCONFIRMED = 1000  # paho numbers its messages in 16 bits, and refuses more
log = logging.getLogger(__name__)


class Heard(NamedTuple):
    topic: str  # below the site's root
    payload: bytes
    retained: bool


Listeners = Mapping[str, Callable[[Heard], None]]  # for topic filters below the root; called from paho's thread


class Publisher:
    """Call it from one thread. paho's own thread only reports back, through the flags and the queue here."""

    def __init__(self, target: Target, site: Site, undelivered: Iterable[EventMessage], listeners: Listeners) -> None:
        self.site, self.address, self._root = site, target.address, topics.root_of(site)
        self.online = True  # what the status says while it ticks
        self.retained_for: Callable[[EventMessage], EventMessage | None] = lambda event: event
        self._status_topic, self._filters = topics.status_of(site), [f"{self._root}/{each}" for each in listeners]
        self._told_online: bool | None = None
        self._announced: Site | None = None
        self._unsent = deque(undelivered)
        self._unconfirmed: dict[int, int] = {}  # paho's message id to the event's sequence number
        self._acknowledged: SimpleQueue[int] = SimpleQueue()
        self._must_greet, self._closed, self._status = Event(), Event(), Lock()
        self._trouble: str | None = None
        self._readings_sent_s, self._complained_s, self._ticked_s = -math.inf, -math.inf, math.inf
        self._cleared: set[tuple[str, str]] = set()
        # A fixed id makes a restarted service replace its dead connection, whose will would otherwise come later.
        self._client = client = Client(CallbackAPIVersion.VERSION2, target.client_id or f"crowdbaro-{site.full_name}")
        for topic, listener in zip(self._filters, listeners.values(), strict=True):
            client.message_callback_add(topic, partial(self._on_message, listener))
        if target.user:
            client.username_pw_set(target.user, target.password)
        if target.tls:
            client.tls_set_context(target.tls)
        client.will_set(f"{self._root}/{self._status_topic}", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 2)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = lambda *_: self._report("can't be reached, or its certificate isn't trusted")
        client.on_publish = lambda _client, _data, message_id, *_: self._acknowledged.put(message_id)
        client.connect_async(target.host, target.port, KEEPALIVE_S)
        client.loop_start()
        Thread(target=self._watch, name="watchdog", daemon=True).start()

    @property
    def connected(self) -> bool:
        return self._client.is_connected()

    @property
    def undelivered(self) -> int:
        return len(self._unsent) + len(self._unconfirmed)

    def publish(self, update: Update) -> None:
        self._unsent.extend(update.events)
        with self._status:
            if time.monotonic() - self._ticked_s > HUNG_S - 1:
                self._must_greet.set()  # the watchdog or the broker may have called it offline meanwhile
            self._ticked_s = time.monotonic()
        if not self.connected:
            return  # readings are not kept: late ones would pass for new
        # The broker may have restarted empty, so a new connection gets the whole retained state.
        if greeting := self._must_greet.is_set():
            self._must_greet.clear()
            self._cleared.clear()
        while self._unsent and len(self._unconfirmed) < MAX_UNCONFIRMED:
            event = self._unsent.popleft()
            sent = self._client.publish(f"{self._root}/{topics.EVENTS}", to_json(event), qos=1)
            self._unconfirmed[sent.mid] = event.sequence
        for event in filter(None, map(self.retained_for, update.alerts if greeting else update.events)):
            self._retain(topics.ALERT.format(zone=event.zone, kind=event.kind), to_json(event))
        for zone, kind in set(update.removed) - self._cleared:
            self._retain(topics.ALERT.format(zone=zone, kind=kind), b"")  # an empty message removes a retained one
        self._cleared = set(update.removed)
        if greeting or self.online != self._told_online:
            self._told_online = self.online
            self._retain(self._status_topic, b"online" if self.online else b"offline")
        if (greeting or self.site is not self._announced) and self.site.area != HUB:
            self._announced = self.site
            for topic, payload in discovery(self.site).items():
                self._client.publish(topic, payload, qos=1, retain=True)
        if update.readings and (t_s := update.readings[0].t_s) - self._readings_sent_s >= READING_EVERY_S:
            self._readings_sent_s = t_s
            for reading in update.readings:
                self.send(topics.READING.format(zone=reading.zone), reading)
            for line in update.lines:
                self.send(topics.LINE.format(line=line.line), line)

    def send(self, topic: str, message: object) -> None:
        """Now or never. Any thread may call it."""
        if self.connected:
            self._client.publish(f"{self._root}/{topic}", to_json(message))

    def newly_confirmed(self) -> list[int]:
        """The sequence numbers that the broker has confirmed since the last call."""
        message_ids = [self._acknowledged.get() for _ in range(self._acknowledged.qsize())]
        return [self._unconfirmed.pop(each) for each in message_ids if each in self._unconfirmed]

    def close(self) -> None:
        self._closed.set()
        self._client.on_disconnect = None
        goodbye = self._client.publish(f"{self._root}/{self._status_topic}", "offline", qos=1, retain=True)
        if not goodbye.rc:
            goodbye.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

    def _retain(self, topic: str, payload: bytes) -> None:
        self._client.publish(f"{self._root}/{topic}", payload, qos=1, retain=True)

    def _watch(self) -> None:
        """paho's thread keeps the connection up while the pipeline hangs, so no will would be sent."""
        told_of_s = None
        while not self._closed.wait(0.5):
            with self._status:
                if time.monotonic() - self._ticked_s > HUNG_S and told_of_s != self._ticked_s:
                    told_of_s = self._ticked_s
                    self._retain(self._status_topic, b"offline")

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._report(f"refused the connection: {reason}" if reason.is_failure else None)
        self._must_greet.set()
        if self._filters and not reason.is_failure:
            self._client.subscribe([(topic, 0) for topic in self._filters])

    def _on_message(self, listener: Callable[[Heard], None], _client: Client, _data: Any, message: MQTTMessage) -> None:
        topic = message.topic.removeprefix(f"{self._root}/")
        try:
            listener(Heard(topic, bytes(message.payload), message.retain))
        except Exception as error:  # it would end the thread that sends alerts
            if time.monotonic() - self._complained_s > COMPLAIN_EVERY_S:
                self._complained_s = time.monotonic()
                log.warning("A message on %r can't be read (%s).", topic, type(error).__name__)

    def _on_disconnect(self, *_: Any) -> None:
        self._report(self._trouble or "closed the connection")

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            log.warning(
                "The broker at %s %s", self.address, f"{trouble}. Alerts are kept for it." if trouble else "is back."
            )
        self._trouble = trouble
