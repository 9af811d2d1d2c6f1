"""What `analyze` writes."""

import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path

from crowdbaro.core.events import AlertEvent
from crowdbaro.core.readings import ZoneReading


@contextmanager
def result_files(folder: Path) -> Iterator[Callable[[Sequence[ZoneReading], Sequence[AlertEvent]], None]]:
    """Gives a function that adds to readings.csv and alerts.jsonl."""
    folder.mkdir(parents=True, exist_ok=True)
    with (
        (folder / "readings.csv").open("w", encoding="utf-8", newline="") as readings_file,
        (folder / "alerts.jsonl").open("w", encoding="utf-8") as alerts_file,
    ):
        table = csv.writer(readings_file, lineterminator="\n")
        table.writerow(field.name for field in fields(ZoneReading))

        def write(readings: Sequence[ZoneReading], events: Sequence[AlertEvent]) -> None:
            table.writerows(vars(reading).values() for reading in readings)
            alerts_file.writelines(json.dumps(vars(event)) + "\n" for event in events)

        yield write
