"""What `analyze` writes."""

import csv
import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import fields
from pathlib import Path
from typing import Any

from crowdbaro.core.errors import InputError
from crowdbaro.core.grid import GroundGrid
from crowdbaro.core.readings import LineReading, ZoneReading
from crowdbaro.core.tick import Tick
from crowdbaro.store import event_log, history

ALERTS = "alerts.jsonl"


def write_results(folder: Path, about: history.About, grid: GroundGrid, ticks: Iterable[Tick]) -> None:
    if (folder / event_log.FILE).exists():
        raise InputError(f"{folder}: it is a service's data folder, whose history would be lost; choose another")
    folder.mkdir(parents=True, exist_ok=True)
    for stale in [folder / "lines.csv", *folder.glob(f"{history.FILE}*")]:
        stale.unlink(missing_ok=True)
    try:
        with ExitStack() as stack:
            zones = _table(stack, folder / "readings.csv", ZoneReading)
            lines = _table(stack, folder / "lines.csv", LineReading) if about.site.lines else None
            alerts = stack.enter_context((folder / ALERTS).open("w", encoding="utf-8"))
            past = stack.enter_context(closing(history.HistoryWriter(folder)))
            past.begin(about, grid)
            for tick in ticks:
                zones.writerows(_rows(tick.readings))
                if lines:
                    lines.writerows(_rows(tick.lines))
                alerts.writelines(json.dumps(vars(event)) + "\n" for event in tick.events)
                past.add(tick.t_s, tick.table, tick.field, bool(tick.events))
    except sqlite3.Error as error:
        raise InputError(f"{folder / history.FILE}: {error}") from None


def _table(stack: ExitStack, path: Path, kind: type[ZoneReading | LineReading]) -> Any:
    table = csv.writer(stack.enter_context(path.open("w", encoding="utf-8", newline="")), lineterminator="\n")
    table.writerow(field.name for field in fields(kind))
    return table


def _rows(readings: Sequence[object]) -> Iterable[Iterable[object]]:
    return (vars(reading).values() for reading in readings)
