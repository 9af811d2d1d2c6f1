"""The event database: every alert event, chained by hashes, and who has got it. It is the one outbox."""

import hashlib
import logging
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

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
        "CREATE TABLE ends (name TEXT PRIMARY KEY, sequence INTEGER NOT NULL, hash TEXT NOT NULL)",
        "INSERT INTO ends VALUES ('start', 0, ''), ('end', 0, '')",
        "CREATE TABLE receivers (name TEXT PRIMARY KEY, place INTEGER NOT NULL)",
    ),
)
FORMAT_VERSION = len(MIGRATIONS)
FIRST_KEPT = """
SELECT coalesce(min(sequence), (SELECT max(sequence) + 1 FROM ends)) FROM events
WHERE NOT delivered OR sequence > (SELECT min(place) FROM receivers)
    OR julianday(json_extract(message, '$.time')) >= julianday(?)
    OR json_extract(message, '$.state') = 'firing'
        AND sequence IN (SELECT max(sequence) FROM events GROUP BY zone, kind)
"""
# Every event of the incidents that some receiver has yet to hear the last of.
BACKLOG = """
EXISTS (SELECT * FROM receivers) AND json_extract(message, '$.id') IN (
    SELECT json_extract(message, '$.id') FROM events WHERE sequence > (SELECT min(place) FROM receivers)
        OR sequence IN (SELECT max(sequence) FROM events GROUP BY zone, kind)
)
"""
EVENT = TypeAdapter(EventMessage)
log = logging.getLogger(__name__)


class Chain(NamedTuple):
    first: int
    last: int
    hash: str

    def summary(self) -> str:
        if self.last < self.first:
            return "The event log is empty."
        expired = " Earlier ones have expired." * (self.first > 1)
        return (
            f"Events {self.first} to {self.last} are as they were written.{expired} The last one's hash is {self.hash}"
        )


class EventLog:
    """A disk that fails never holds an alert back: what couldn't be written is kept, and tried again."""

    def __init__(self, folder: Path, site: str) -> None:
        self._folder, self._path, self._site = folder, folder / FILE, site
        self.problem: str | None = None
        self._db: sqlite3.Connection | None = None
        self._unwritten: list[EventMessage] = []
        self._delivered: list[int] = []
        self._lock: sqlite3.Connection | None = None
        try:
            try:
                db = self._opened()
            except (OSError, sqlite3.OperationalError) as error:
                self._failed(error)
                db = self._copied()
            self.last_at_start = _read(db, "sequence IN (SELECT max(sequence) FROM events GROUP BY zone, kind)")
            self.undelivered_at_start = _read(db, "NOT delivered")
            self.backlog_at_start = _read(db, BACKLOG)
            self.places: dict[str, int] = dict(db.execute("SELECT name, place FROM receivers"))
            self._written_places = self.places
            (self.sequence_at_start,) = db.execute("SELECT max(sequence) FROM ends").fetchone()
        except (sqlite3.Error, ValidationError) as error:
            self.close()
            raise InputError(f"{self._path}: {str(error).splitlines()[0]}") from None
        except InputError:
            self.close()
            raise

    def append(self, messages: Sequence[EventMessage]) -> None:
        self._unwritten += messages
        self._write()

    def mark_delivered(self, sequences: Sequence[int]) -> None:
        self._delivered += sequences

    def mark_places(self, places: dict[str, int]) -> None:
        """For each receiver, the sequence number up to which it has all that it should."""
        self.places = places

    def forget_before(self, time: datetime) -> None:
        """The chain's start moves up to the first event that is newer, undelivered, or a firing alert's last."""
        if not self._db:
            return
        with suppress(sqlite3.Error), self._db as db:  # a failing disk shows at the next write
            first = db.execute(FIRST_KEPT, (time.isoformat(),)).fetchone()[0]
            if last := db.execute("SELECT sequence, hash FROM events WHERE sequence = ?", (first - 1,)).fetchone():
                db.execute("UPDATE ends SET sequence = ?, hash = ? WHERE name = 'start'", last)
                db.execute("DELETE FROM events WHERE sequence < ?", (first,))

    def close(self) -> None:
        if self._db:
            self._write()
        if self._db:
            self._db.close()
        if self._lock:
            self._lock.close()

    def _opened(self) -> sqlite3.Connection:
        if not self._db:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._lock = self._lock or _locked(self._folder)
            db = sqlite3.connect(self._path, timeout=0.1)
            try:
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
                self._migrate(db)
                with db:
                    db.execute("UPDATE site SET name = name")  # a read-only disk shows only on a write
            except BaseException:
                db.close()
                raise
            self._db = db
        return self._db

    def _copied(self) -> sqlite3.Connection:
        """What a disk that can't be written still holds. Opening it in place would need a file beside it."""
        memory = sqlite3.connect(":memory:")
        with suppress(OSError), TemporaryDirectory() as scratch:
            for path in (self._path, self._path.with_name(f"{FILE}-wal")):
                if path.exists():
                    shutil.copyfile(path, Path(scratch, path.name))
            with closing(sqlite3.connect(Path(scratch, FILE))) as copy:
                copy.backup(memory)
        self._migrate(memory)
        return memory

    def _migrate(self, db: sqlite3.Connection) -> None:
        version = _version(db, self._path)
        (owner,) = db.execute("SELECT name FROM site").fetchone() if version else (self._site,)
        if owner != self._site:
            raise InputError(
                f"{self._path}: it holds the events of the site '{owner}'; give '{self._site}' another --data-dir"
            )
        if version == FORMAT_VERSION:
            return
        with db:
            db.execute("BEGIN")
            for statements in MIGRATIONS[version:]:
                for statement in statements:
                    db.execute(statement)
            if version == 0:
                db.execute("INSERT INTO site VALUES (?)", (self._site,))
            for row in db.execute("SELECT sequence, zone, kind, message FROM events ORDER BY 1").fetchall():
                db.execute("UPDATE events SET hash = ? WHERE sequence = ?", (_link(db, row), row[0]))
            db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _write(self) -> None:
        if not (self._unwritten or self._delivered or self.problem or self.places != self._written_places):
            return
        try:
            with self._opened() as db:
                for message in self._unwritten:
                    row = message.sequence, message.zone, message.kind, EVENT.dump_json(message).decode()
                    db.execute("INSERT INTO events VALUES (?, ?, ?, ?, 0, ?)", (*row, _link(db, row)))
                db.executemany("UPDATE events SET delivered = 1 WHERE sequence = ?", zip(self._delivered))
                db.execute("DELETE FROM receivers")
                db.executemany("INSERT INTO receivers VALUES (?, ?)", self.places.items())
        except (OSError, sqlite3.Error, InputError) as error:
            self._failed(error)
        else:
            self._unwritten, self._delivered, self._written_places, self.problem = [], [], self.places, None

    def _failed(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
        if self.problem is None:
            log.error("Can't write %s: %s. Alerts are still sent.", self._path, cause)
        if self._db:  # one that was opened on a read-only disk would stay so
            self._db.close()
        self._db, self.problem = None, cause


def _locked(folder: Path) -> sqlite3.Connection:
    """A lock that the system drops when the process dies, on a file of its own so that others can read events."""
    lock = sqlite3.connect(folder / "service.lock", timeout=0)
    try:
        lock.executescript("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        lock.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{folder}: another service is using it") from None
        raise
    return lock


def _link(db: sqlite3.Connection, row: Sequence[object]) -> str:
    """Add a row to the chain's end, and give its hash."""
    linked = _chained(db.execute("SELECT hash FROM ends WHERE name = 'end'").fetchone()[0], row)
    db.execute("UPDATE ends SET sequence = ?, hash = ? WHERE name = 'end'", (row[0], linked))
    return linked


def read_events(folder: Path) -> list[EventMessage]:
    """Every event. The service may be running."""
    with _reading(folder) as db:
        return _read(db, "TRUE")


def verify(folder: Path, known_hash: str | None = None) -> Chain:
    """Raises InputError at the first event that is edited or missing.

    Whoever can edit the file can work the whole chain out again, so only a `known_hash`, kept elsewhere, proves it.
    """
    path = folder / FILE
    with _reading(folder) as db:
        if _version(db, path) < 2:
            raise InputError(f"{path}: it has no hashes yet; the service adds them when it next starts")
        db.execute("BEGIN")  # so that the ends and the events are of one moment
        ends = {name: (sequence, value) for name, sequence, value in db.execute("SELECT * FROM ends")}
        last, chain = start, _ = ends.get("start", (0, ""))
        known = known_hash in (None, chain)
        for *row, stored in db.execute("SELECT sequence, zone, kind, message, hash FROM events ORDER BY 1"):
            if row[0] != (last := last + 1):
                raise InputError(f"{path}: event {last} is missing")
            if (chain := _chained(chain, row)) != stored:
                raise InputError(f"{path}: event {last} has been edited")
            known = known or chain == known_hash
    if ends.get("end") != (last, chain):
        raise InputError(f"{path}: event {last + 1} is missing, or the last ones have been edited")
    if not known:
        raise InputError(f"{path}: no event has that hash, so the log has been written again")
    return Chain(start + 1, last, chain)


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
