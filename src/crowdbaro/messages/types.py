"""What the live service tells the world. docs/integrating.md describes each field."""

from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from crowdbaro.core.events import AlertEvent
from crowdbaro.core.readings import ZoneReading


@dataclass(frozen=True)
class ReadingMessage(ZoneReading):
    time: datetime
    valid_until: datetime


@dataclass(frozen=True)
class EventMessage(AlertEvent):
    time: datetime
    sequence: int


@dataclass(frozen=True)
class CameraStatus:
    name: str
    problem: str | None  # None while it is measuring
    frames: int  # analysed so far
    dropped: int  # that were due, and were overtaken by a newer one


@dataclass(frozen=True)
class Update:
    """Everything that one tick of the service has to say."""

    time: datetime
    readings: list[ReadingMessage]
    events: list[EventMessage]  # new in this tick
    alerts: list[EventMessage]  # the last event of each zone and kind, firing or resolved
    cameras: list[CameraStatus]
    broker_connected: bool
    undelivered: int  # events that the broker has yet to confirm
    store_problem: str | None


class Sink(Protocol):
    def publish(self, update: Update) -> None:
        """Called five times a second, from the thread that raises alerts, so it must not wait for anything."""
