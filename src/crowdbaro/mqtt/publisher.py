"""Publishes readings and alerts. An event is sent until the broker confirms it."""

import logging
import math
import time
from collections import deque
from collections.abc import Iterable
from queue import SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from pydantic_core import to_json

from crowdbaro.config.mqtt import Target
from crowdbaro.messages.types import EventMessage, Update

KEEPALIVE_S = 5  # a broker sends the last will after one and a half of these
HUNG_S = 4.0  # without a tick
READING_EVERY_S = 0.3  # so, every second tick
MAX_UNCONFIRMED = 1000  # paho numbers its messages in 16 bits, and refuses more
log = logging.getLogger(__name__)


def root_topic(site: str) -> str:
    return f"crowdbaro/v1/{site}"


class Publisher:
    """Call it from one thread. paho's own thread only reports back, through the flags and the queue here."""

    def __init__(self, target: Target, site: str, undelivered: Iterable[EventMessage]) -> None:
        self.root, self.address = root_topic(site), target.address
        self._unsent = deque(undelivered)
        self._unconfirmed: dict[int, int] = {}  # paho's message id to the event's sequence number
        self._acknowledged: SimpleQueue[int] = SimpleQueue()
        self._must_greet, self._closed, self._status = Event(), Event(), Lock()
        self._trouble: str | None = None
        self._readings_sent_s, self._ticked_s = -math.inf, math.inf
        self._cleared: set[tuple[str, str]] = set()
        # A fixed id makes a restarted service replace its dead connection, whose will would otherwise come later.
        self._client = client = Client(CallbackAPIVersion.VERSION2, client_id=target.client_id or f"crowdbaro-{site}")
        if target.user:
            client.username_pw_set(target.user, target.password)
        if target.tls:
            client.tls_set_context(target.tls)
        client.will_set(f"{self.root}/status", "offline", qos=1, retain=True)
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
            self._unconfirmed[self._client.publish(f"{self.root}/events", to_json(event), qos=1).mid] = event.sequence
        for event in update.alerts if greeting else update.events:
            self._retain(f"zones/{event.zone}/alerts/{event.kind}", to_json(event))
        for zone, kind in set(update.removed) - self._cleared:
            self._retain(f"zones/{zone}/alerts/{kind}", b"")  # an empty message removes a retained one
        self._cleared = set(update.removed)
        if greeting:
            self._retain("status", b"online")
        if (t_s := update.readings[0].t_s) - self._readings_sent_s >= READING_EVERY_S:
            self._readings_sent_s = t_s
            for reading in update.readings:
                self._client.publish(f"{self.root}/zones/{reading.zone}/reading", to_json(reading))
            for line in update.lines:
                self._client.publish(f"{self.root}/lines/{line.line}/reading", to_json(line))

    def newly_confirmed(self) -> list[int]:
        """The sequence numbers that the broker has confirmed since the last call."""
        message_ids = [self._acknowledged.get() for _ in range(self._acknowledged.qsize())]
        return [self._unconfirmed.pop(each) for each in message_ids if each in self._unconfirmed]

    def close(self) -> None:
        self._closed.set()
        self._client.on_disconnect = None
        goodbye = self._client.publish(f"{self.root}/status", "offline", qos=1, retain=True)
        if not goodbye.rc:
            goodbye.wait_for_publish(2)
        self._client.disconnect()
        self._client.loop_stop()

    def _retain(self, topic: str, payload: bytes) -> None:
        self._client.publish(f"{self.root}/{topic}", payload, qos=1, retain=True)

    def _watch(self) -> None:
        """paho's thread keeps the connection up while the pipeline hangs, so no will would be sent."""
        told_of_s = None
        while not self._closed.wait(0.5):
            with self._status:
                if time.monotonic() - self._ticked_s > HUNG_S and told_of_s != self._ticked_s:
                    told_of_s = self._ticked_s
                    self._retain("status", b"offline")

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._report(f"refused the connection: {reason}" if reason.is_failure else None)
        self._must_greet.set()

    def _on_disconnect(self, *_: Any) -> None:
        self._report(self._trouble or "closed the connection")

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            log.warning(
                "The broker at %s %s", self.address, f"{trouble}. Alerts are kept for it." if trouble else "is back."
            )
        self._trouble = trouble
