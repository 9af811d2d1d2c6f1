"""What the live service tells the world. docs/integrating.md describes each field."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, Protocol, get_args

from crowdbaro.core.events import AlertEvent, Level, LevelKind
from crowdbaro.core.readings import LineReading, ZoneReading

Change = Literal["raised", "level", "resolved", "acknowledged", "escalated", "shelved", "unshelved"]
MEASURED = ("raised", "level", "resolved")  # the changes that are not of handling


@dataclass(frozen=True)
class ReadingMessage(ZoneReading):
    time: datetime
    valid_until: datetime


@dataclass(frozen=True)
class LineMessage(LineReading):
    time: datetime
    valid_until: datetime


@dataclass(frozen=True)
class Signature:
    by: str
    time: datetime
    note: str


@dataclass(frozen=True)
class Shelf(Signature):
    until: datetime
    level: Level  # a higher one ends the shelf


@dataclass(frozen=True, kw_only=True)
class EventMessage(AlertEvent):
    """An alert's whole state, after one change to it."""

    time: datetime
    sequence: int
    change: Change | None = None
    since: datetime | None = None
    instruction: str | None = None
    drill: bool = False
    acknowledged: Signature | None = None
    escalated: bool = False
    shelved: Shelf | None = None
    area: str | None = None  # that raised it, or `hub`; each counts its own sequence

    @property
    def calls_for_instruction(self) -> bool:
        """The zone's instruction is about its crowd, and no answer to a lost camera or to a rehearsal."""
        return self.state == "firing" and self.kind in get_args(LevelKind)


@dataclass(frozen=True)
class CameraStatus:
    name: str
    problem: str | None  # None while it is measuring
    remark: str | None  # what it can't measure, though it is measuring
    frames: int  # analysed so far
    dropped: int  # that were due, and were not analysed
    delay_s: float | None  # from the last analysed frame's arrival to the reading that it went into


@dataclass(frozen=True)
class ReceiverStatus:
    name: str
    waiting: int  # events that it has yet to take
    problem: str | None

    def joined(self, others: Iterable["ReceiverStatus"]) -> "ReceiverStatus":
        """With what waits for the same receiver in other areas."""
        same = [self, *(each for each in others if each.name == self.name)]
        problem = next((each.problem for each in same if each.problem), None)
        return ReceiverStatus(self.name, sum(each.waiting for each in same), problem)


@dataclass(frozen=True)
class AreaStatus:
    name: str
    heard: bool
    url: str | None
    cameras: int
    measuring: int
    troubles: list[str]


@dataclass(frozen=True, kw_only=True)
class Update:
    """Everything that one tick of the service has to say."""

    site: str
    time: datetime
    readings: list[ReadingMessage]
    lines: list[LineMessage]
    events: list[EventMessage]  # new in this tick
    alerts: list[EventMessage]  # the last event of each zone and kind, firing or resolved
    removed: list[tuple[str, str]]  # the zone and kind of each alert whose zone the site no longer has
    cameras: list[CameraStatus]
    broker_connected: bool
    undelivered: int  # events that the broker has yet to confirm
    store_problem: str | None
    site_problem: str | None  # why the site file on disk is not the one in force
    receivers: list[ReceiverStatus]
    areas: list[AreaStatus] = field(default_factory=list)  # a hub's


class Sink(Protocol):
    def publish(self, update: Update) -> None:
        """Called five times a second, from the thread that raises alerts, so it must not wait for anything."""
