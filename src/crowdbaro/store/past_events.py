"""The events beside a history, whether a service or `analyze` wrote them."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from crowdbaro.core.errors import InputError
from crowdbaro.core.events import AlertEvent
from crowdbaro.messages.types import EventMessage
from crowdbaro.store.event_log import read_events
from crowdbaro.store.results import ALERTS

Event = TypeVar("Event", bound=AlertEvent)


def past_events(folder: Path) -> list[EventMessage]:
    """Their `t_s` is the history's own time. A recording's `time` counts from 1970."""
    if not (path := folder / ALERTS).is_file():
        return [replace(event, t_s=event.time.timestamp()) for event in read_events(folder)]
    try:
        events = list(map(TypeAdapter(AlertEvent).validate_json, path.read_bytes().splitlines()))
    except ValidationError:
        raise InputError(f"{path}: it is not as `analyze` wrote it") from None
    return [
        EventMessage(**vars(event), time=datetime.fromtimestamp(event.t_s, UTC), sequence=number)
        for number, event in enumerate(events, 1)
    ]


def incidents(events: list[Event]) -> list[list[Event]]:
    """The events of each incident, in the order in which the incidents began."""
    grouped: dict[str, list[Event]] = {}
    for event in events:
        grouped.setdefault(event.id, []).append(event)
    return list(grouped.values())
