"""Readings and events as CSV that a spreadsheet opens as it is, and in which no text can become a formula."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from crowdbaro.core.readings import zone_readings
from crowdbaro.messages.types import EventMessage
from crowdbaro.store.history import COLUMNS, History

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as its own code page
EVENT_COLUMNS = (
    "sequence",
    "id",
    "change",
    "zone",
    "kind",
    "level",
    "state",
    "value",
    "threshold",
    "text",
    "escalated",
)
TICKS_AT_ONCE = 50


def readings_csv(history: History, first_s: float, last_s: float, every_s: float) -> Iterator[str]:
    yield BYTE_ORDER_MARK + _lines([("t_s" if history.recording else "time", "zone", *COLUMNS)])
    for run in history.runs:
        due_s, rows = first_s, []
        for t_s, table in run.tables(first_s, last_s):
            if t_s >= due_s:
                due_s = t_s + every_s - 0.1
                time = round(t_s, 2) if history.recording else _time(datetime.fromtimestamp(t_s, UTC))
                rows += [(time, *list(vars(each).values())[1:]) for each in zone_readings(t_s, run.zones, table)]
            if len(rows) >= TICKS_AT_ONCE * len(run.zones):
                yield _lines(rows)  # a zone's name starts with a letter or a digit, so it is safe as it is
                rows = []
        yield _lines(rows)


def events_csv(events: Iterable[EventMessage]) -> str:
    rows: list[Iterable[object]] = [
        ("time", *EVENT_COLUMNS, "x", "y", "acknowledged_by", "note", "shelved_by", "reason")
    ]
    for event in events:
        signed = [(each.by, each.note) if each else (None, None) for each in (event.acknowledged, event.shelved)]
        cells = [
            *(getattr(event, name) for name in EVENT_COLUMNS),
            *(event.where or (None, None)),
            *signed[0],
            *signed[1],
        ]
        rows.append([_time(event.time), *map(_inert, cells)])
    return BYTE_ORDER_MARK + _lines(rows)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell


def _time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds")


def _lines(rows: Iterable[Iterable[object]]) -> str:
    # Every text is quoted, or a spreadsheet that splits at semicolons would find a new cell within one.
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()
