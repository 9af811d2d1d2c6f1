"""The event database: every alert event, and whether the broker has confirmed it."""

import logging
import sqlite3
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from crowdbaro.core.errors import InputError
from crowdbaro.core.events import AlertEvent
from crowdbaro.messages.types import EventMessage

FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE site (name TEXT NOT NULL);
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY,
    zone TEXT NOT NULL,
    kind TEXT NOT NULL,
    message TEXT NOT NULL,
    delivered INTEGER NOT NULL
);
PRAGMA user_version = {FORMAT_VERSION};
"""
EVENT = TypeAdapter(EventMessage)
log = logging.getLogger(__name__)


class EventLog:
    """A disk that fails never holds an alert back: what couldn't be written is kept, and tried again."""

    def __init__(self, folder: Path, site: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / "events.sqlite"
        self.problem: str | None = None
        self._unwritten: list[tuple[str, tuple[object, ...]]] = []
        try:
            # A lock that the system drops when the process dies, on a file of its own so that others can read events.
            self._lock = sqlite3.connect(folder / "service.lock", timeout=0)
            self._lock.execute("BEGIN EXCLUSIVE")
            self._db = sqlite3.connect(self._path, timeout=0.1)
            self._prepare(site)
            last = self._read("sequence IN (SELECT max(sequence) FROM events GROUP BY zone, kind)")
            self.undelivered_at_start = self._read("NOT delivered")
        except (sqlite3.Error, ValidationError) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            raise InputError(f"{folder}: another service is using it" if busy else f"{self._path}: {error}") from None
        self.latest = {(event.zone, event.kind): event for event in last}
        self._sequence = last[-1].sequence if last else 0

    def append(self, events: Sequence[AlertEvent], time: datetime) -> list[EventMessage]:
        messages = [
            EventMessage(**vars(event), time=time, sequence=number)
            for number, event in enumerate(events, self._sequence + 1)
        ]
        self._sequence += len(messages)
        for message in messages:
            self.latest[message.zone, message.kind] = message
            row = message.sequence, message.zone, message.kind, EVENT.dump_json(message).decode()
            self._unwritten.append(("INSERT INTO events VALUES (?, ?, ?, ?, 0)", row))
        self._write()
        return messages

    def mark_delivered(self, sequences: Sequence[int]) -> None:
        self._unwritten += [("UPDATE events SET delivered = 1 WHERE sequence = ?", (number,)) for number in sequences]
        self._write()

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    def _prepare(self, site: str) -> None:
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(f"{self._path}: written by a newer crowdbaro (format {version})")
        if version == 0:
            with self._db:
                self._db.executescript(SCHEMA)
                self._db.execute("INSERT INTO site VALUES (?)", (site,))
        (owner,) = self._db.execute("SELECT name FROM site").fetchone()
        if owner != site:
            raise InputError(
                f"{self._path}: it holds the events of the site '{owner}'; give '{site}' another --data-dir"
            )

    def _read(self, condition: str) -> list[EventMessage]:
        rows = self._db.execute(f"SELECT message FROM events WHERE {condition} ORDER BY sequence")
        return [EVENT.validate_json(message) for (message,) in rows]

    def _write(self) -> None:
        if not self._unwritten:
            return
        try:
            with self._db:
                for statement, values in self._unwritten:
                    self._db.execute(statement, values)
        except sqlite3.Error as error:
            if self.problem is None:
                log.error("Can't write %s: %s. Alerts are still sent.", self._path, error)
            self.problem = str(error)
        else:
            self._unwritten.clear()
            self.problem = None
