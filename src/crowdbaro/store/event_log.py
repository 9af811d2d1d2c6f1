"""The event database: every alert event, chained by hashes, and whether the broker has confirmed it."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from crowdbaro.core.errors import InputError
from crowdbaro.messages.types import EventMessage

FILE = "events.sqlite"
# Each takes the database from the format of its index to the next.
MIGRATIONS = (
    (
        "CREATE TABLE site (name TEXT NOT NULL)",
        """CREATE TABLE events (
            sequence INTEGER PRIMARY KEY,
            zone TEXT NOT NULL,
            kind TEXT NOT NULL,
            message TEXT NOT NULL,
            delivered INTEGER NOT NULL
        )""",
    ),
    (
        "ALTER TABLE events ADD COLUMN hash TEXT",
        "CREATE TABLE head (sequence INTEGER NOT NULL, hash TEXT NOT NULL)",
        "INSERT INTO head VALUES (0, '')",
    ),
)
FORMAT_VERSION = len(MIGRATIONS)
EVENT = TypeAdapter(EventMessage)
log = logging.getLogger(__name__)


class EventLog:
    """A disk that fails never holds an alert back: what couldn't be written is kept, and tried again."""

    def __init__(self, folder: Path, site: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._path = folder / FILE
        self.problem: str | None = None
        self._unwritten: list[tuple[str, tuple[object, ...]]] = []
        try:
            # A lock that the system drops when the process dies, on a file of its own so that others can read events.
            self._lock = sqlite3.connect(folder / "service.lock", timeout=0)
            self._lock.execute("BEGIN EXCLUSIVE")
            self._db = sqlite3.connect(self._path, timeout=0.1)
            self._prepare(site)
            self.last_at_start = _read(self._db, "sequence IN (SELECT max(sequence) FROM events GROUP BY zone, kind)")
            self.undelivered_at_start = _read(self._db, "NOT delivered")
            self.sequence_at_start, self._hash = self._db.execute("SELECT sequence, hash FROM head").fetchone()
        except (sqlite3.Error, ValidationError) as error:
            busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
            raise InputError(f"{folder}: another service is using it" if busy else f"{self._path}: {error}") from None

    def append(self, messages: Sequence[EventMessage]) -> None:
        for message in messages:
            row = message.sequence, message.zone, message.kind, EVENT.dump_json(message).decode()
            self._hash = _chained(self._hash, row)
            self._unwritten.append(("INSERT INTO events VALUES (?, ?, ?, ?, 0, ?)", (*row, self._hash)))
            self._unwritten.append(("UPDATE head SET sequence = ?, hash = ?", (message.sequence, self._hash)))
        self._write()

    def mark_delivered(self, sequences: Sequence[int]) -> None:
        self._unwritten += [("UPDATE events SET delivered = 1 WHERE sequence = ?", (number,)) for number in sequences]
        self._write()

    def close(self) -> None:
        self._db.close()
        self._lock.close()

    def _prepare(self, site: str) -> None:
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        version = _version(self._db, self._path)
        (owner,) = self._db.execute("SELECT name FROM site").fetchone() if version else (site,)
        if owner != site:
            raise InputError(
                f"{self._path}: it holds the events of the site '{owner}'; give '{site}' another --data-dir"
            )
        if version == FORMAT_VERSION:
            return
        with self._db:
            self._db.execute("BEGIN")
            for statements in MIGRATIONS[version:]:
                for statement in statements:
                    self._db.execute(statement)
            if version == 0:
                self._db.execute("INSERT INTO site VALUES (?)", (site,))
            chain = ""
            for row in self._db.execute("SELECT sequence, zone, kind, message FROM events ORDER BY 1").fetchall():
                chain = _chained(chain, row)
                self._db.execute("UPDATE events SET hash = ? WHERE sequence = ?", (chain, row[0]))
                self._db.execute("UPDATE head SET sequence = ?, hash = ?", (row[0], chain))
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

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


def read_events(folder: Path) -> list[EventMessage]:
    """Every event. The service may be running."""
    with _reading(folder) as db:
        return _read(db, "TRUE")


def verify(folder: Path, known_hash: str | None = None) -> tuple[int, str]:
    """How many events there are, and the last one's hash. Raises InputError at the first that is edited or missing.

    Whoever can edit the file can work the whole chain out again, so only a `known_hash`, kept elsewhere, proves it.
    """
    path, chain, count, known = folder / FILE, "", 0, not known_hash
    with _reading(folder) as db:
        if _version(db, path) < 2:
            raise InputError(f"{path}: it has no hashes yet; the service adds them when it next starts")
        db.execute("BEGIN")  # so that the head and the events are of one moment
        for count, (*row, stored) in enumerate(
            db.execute("SELECT sequence, zone, kind, message, hash FROM events ORDER BY 1"), 1
        ):
            if row[0] != count:
                raise InputError(f"{path}: event {count} is missing")
            if (chain := _chained(chain, row)) != stored:
                raise InputError(f"{path}: event {count} has been edited")
            known = known or chain == known_hash
        if db.execute("SELECT sequence, hash FROM head").fetchall() != [(count, chain)]:
            raise InputError(f"{path}: event {count + 1} is missing, or the last ones have been edited")
    if not known:
        raise InputError(f"{path}: no event has that hash, so the log has been written again")
    return count, chain


@contextmanager
def _reading(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / FILE
    if not path.is_file():
        raise InputError(f"{folder}: it has no {FILE}; give a service's data folder")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            _version(db, path)
            yield db
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}") from None
    except ValidationError:
        raise InputError(f"{path}: an event in it can't be read; `crowdbaro verify` says which") from None


def _read(db: sqlite3.Connection, condition: str) -> list[EventMessage]:
    rows = db.execute(f"SELECT message FROM events WHERE {condition} ORDER BY sequence")
    return [EVENT.validate_json(message) for (message,) in rows]


def _version(db: sqlite3.Connection, path: Path) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer crowdbaro (format {version})")
    return int(version)


def _chained(previous: str, row: Sequence[object]) -> str:
    return hashlib.sha256("\n".join(map(str, [previous, *row])).encode()).hexdigest()
