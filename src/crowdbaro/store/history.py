"""Every reading, and now and then the whole field, kept for looking back. It holds no picture."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array
from crowdbaro.core.errors import InputError
from crowdbaro.core.field import CrowdField
from crowdbaro.core.grid import GroundGrid
from crowdbaro.core.readings import ZoneReading, zone_readings

FILE = "history.sqlite"
FORMAT_VERSION = 1
SCHEMA = f"""
BEGIN;
CREATE TABLE runs (id INTEGER PRIMARY KEY, start_s REAL NOT NULL, about TEXT NOT NULL);
CREATE TABLE readings (
    run INTEGER NOT NULL, at_s REAL NOT NULL, times BLOB NOT NULL, peaks BLOB NOT NULL, rows BLOB NOT NULL
);
CREATE TABLE maps (run INTEGER NOT NULL, at_s REAL NOT NULL, layers BLOB NOT NULL);
CREATE INDEX readings_at ON readings (at_s);
CREATE INDEX maps_at ON maps (at_s);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
COLUMNS = [field.name for field in fields(ZoneReading)][2:]
PEAKS = ("count", "density_max", "pressure_max", "turbulence_max", "coverage")  # of coverage, the least
LAYERS = {"density": 32, "pressure": 4096, "turbulence": 4096, "velocity_x_m_s": 64, "velocity_y_m_s": 64}  # steps in 1
CHUNK_S = 5.0
MAP_CELLS_PER_S = 2500  # a larger site is mapped less often
MAP_EVERY_S = (1, 30)


@dataclass(frozen=True)
class About:
    """What was in force. Live, times are seconds since 1970; in a `recording` they count from its start."""

    site: Site
    full_coverage: Mapping[str, float]
    software: str
    recording: bool
    cameras: Mapping[str, str]  # each one's calibration, in words
    simulated: bool = False


class HistoryWriter:
    """Its methods raise sqlite3.Error when the disk fails. What couldn't be written is dropped."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        with suppress(sqlite3.Error):  # a disk that fails now is tried again with each write
            _ = self._db
        self._run: int | None = None
        self._begun: tuple[float, str] | None = None
        self._start_s, self._mapped_s = 0.0, -np.inf
        self._ticks: list[tuple[float, Array]] = []

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, check_same_thread=False)
        try:
            db.executescript("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
            if not _version(db, self._path):
                db.executescript(SCHEMA)
        except sqlite3.Error:
            db.close()
            raise
        return db

    def begin(self, about: About, grid: GroundGrid, start_s: float = 0) -> None:
        """A new run, whose `t_s` of 0 falls at `start_s`."""
        stored = vars(about) | {"site": about.site.public(), "columns": COLUMNS, "grid": [grid.origin, grid.shape]}
        try:
            self._flush()
        finally:
            self._run, self._begun, self._start_s, self._mapped_s = (
                None,
                (start_s, json.dumps(stored)),
                start_s,
                -np.inf,
            )

    def add(self, t_s: float, table: Array, field: CrowdField, eventful: bool) -> None:
        """`table` has a row of COLUMNS for each zone."""
        self._ticks.append((self._start_s + t_s, table))
        every_s = MAP_EVERY_S[0] if eventful else np.clip(field.density.size / MAP_CELLS_PER_S, *MAP_EVERY_S)
        if t_s - self._mapped_s >= every_s - 1e-3:
            self._mapped_s = t_s
            steps = np.array(list(LAYERS.values()), np.float32)[:, None, None]
            layers = _packed(np.rint(field_layers(field) * steps).clip(-3e4, 3e4).astype("<f2"))
            self._insert("INSERT INTO maps VALUES (?, ?, ?)", self._start_s + t_s, layers)
        if self._ticks[-1][0] - self._ticks[0][0] >= CHUNK_S:
            self._flush()

    def forget_before(self, at_s: float) -> None:
        with self._db:
            for table in ("readings", "maps"):
                self._db.execute(f"DELETE FROM {table} WHERE at_s < ?", (at_s,))
            self._db.execute("DELETE FROM runs WHERE id < (SELECT min(run) FROM readings)")

    def close(self) -> None:
        try:
            self._flush()
        finally:
            self._db.close()

    def _flush(self) -> None:
        ticks, self._ticks = self._ticks, []
        if ticks:
            times_s, rows = np.array([t for t, _ in ticks], "<f8"), np.array([table for _, table in ticks], "<f4")
            peaks = np.fmax.reduce(rows[..., [COLUMNS.index(name) for name in PEAKS]])
            peaks[:, -1] = rows[..., COLUMNS.index("coverage")].min(axis=0)
            values = times_s[0], times_s.tobytes(), peaks.tobytes(), _packed(rows.T)
            self._insert("INSERT INTO readings VALUES (?, ?, ?, ?, ?)", *values)

    def _insert(self, statement: str, *values: object) -> None:
        assert self._begun
        try:
            with self._db:
                run = self._run or self._db.execute("INSERT INTO runs VALUES (NULL, ?, ?)", self._begun).lastrowid
                self._db.execute(statement, (run, *values))
        except sqlite3.Error:
            if db := vars(self).pop("_db", None):  # one that was opened on a read-only disk stays so
                db.close()
            raise
        self._run = run


class Run:
    """A stretch of time under one site file."""

    def __init__(self, db: sqlite3.Connection, number: int, start_s: float, about: str) -> None:
        self._db, self.number, self.start_s, self._stored = db, number, start_s, json.loads(about)
        origin, shape = self._stored["grid"]
        self.grid, self.zones = GroundGrid(tuple(origin), tuple(shape)), list(self._stored["site"]["zones"])

    @cached_property
    def about(self) -> About:
        stored = {field.name: self._stored[field.name] for field in fields(About)}
        stored["site"] = Site.model_validate(stored["site"])
        return About(**stored)

    def tables(self, first_s: float = -np.inf, last_s: float = np.inf) -> Iterator[tuple[float, Array]]:
        """Each tick's time, and its row of COLUMNS for each zone."""
        # A chunk ends at the first tick past its length, which a stall may have delayed.
        start = "coalesce((SELECT max(at_s) FROM readings WHERE run = ?1 AND at_s <= ?2), ?2)"
        query = f"SELECT times, rows FROM readings WHERE run = ?1 AND at_s BETWEEN {start} AND ?3 ORDER BY at_s"
        for times, rows in self._db.execute(query, (self.number, first_s, last_s)):
            times_s = np.frombuffer(times, "<f8")
            tables = np.frombuffer(zlib.decompress(rows), "<f4").reshape(-1, len(self.zones), len(times_s)).T
            yield from (each for each in zip(times_s.tolist(), tables, strict=True) if first_s <= each[0] <= last_s)

    def readings(self, first_s: float = -np.inf, last_s: float = np.inf) -> Iterator[list[ZoneReading]]:
        """Their `t_s` is the history's own time."""
        return (zone_readings(round(t_s, 2), self.zones, table) for t_s, table in self.tables(first_s, last_s))

    def peaks(self, first_s: float = -np.inf) -> tuple[Array, Array]:
        """The first and last time of every few seconds, and in each the zones' PEAKS."""
        query = "SELECT at_s, substr(times, -8), peaks FROM readings WHERE run = ? AND at_s >= ? ORDER BY at_s"
        rows = self._db.execute(query, (self.number, first_s)).fetchall()
        times_s = np.column_stack([[row[0] for row in rows], np.frombuffer(b"".join(row[1] for row in rows), "<f8")])
        return times_s, np.frombuffer(b"".join(row[2] for row in rows), "<f4").reshape(-1, len(self.zones), len(PEAKS))


class History:
    def __init__(self, folder: Path) -> None:
        self.folder, path = folder, folder / FILE
        if not path.is_file():
            raise InputError(f"{folder}: it has no {FILE}; give a service's data folder, or one that `analyze` wrote")
        try:
            self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, check_same_thread=False)
            _version(self._db, path)
            self.runs = [Run(self._db, *row) for row in self._db.execute("SELECT * FROM runs ORDER BY id")]
            first_s, last = (
                self._db.execute(f"SELECT {column} FROM readings ORDER BY at_s {order} LIMIT 1").fetchone()
                for column, order in (("at_s", "ASC"), ("times", "DESC"))
            )
        except sqlite3.Error as error:
            raise InputError(f"{path}: {error}") from None
        if not first_s:
            raise InputError(f"{path}: it holds no readings yet")
        self.span_s = float(first_s[0]), float(np.frombuffer(last[0], "<f8")[-1])
        self.recording = self.runs[0].about.recording

    def map_at(self, at_s: float) -> tuple[Run, float, Array] | None:
        """The last field that was kept by then, as LAYERS, unless it is too old to stand for that moment."""
        query = "SELECT * FROM maps WHERE at_s BETWEEN ? AND ? ORDER BY at_s DESC LIMIT 1"
        if not (row := self._db.execute(query, (at_s - MAP_EVERY_S[1] - 1, at_s + 1e-3)).fetchone()):
            return None
        run = next((run for run in self.runs if run.number == row[0]), None)
        if run is None:
            return None
        layers = np.frombuffer(zlib.decompress(row[2]), "<f2").reshape(-1, *run.grid.shape).astype(np.float32)
        return run, row[1], layers / np.array(list(LAYERS.values()), np.float32)[:, None, None]

    def worst_s(self) -> float:
        """The end of the few seconds with the most turbulence or, if there was none, the highest density."""
        worst = (-1.0, -1.0, self.span_s[1])
        for times_s, peaks in (run.peaks() for run in self.runs):
            density, turbulence = (np.nan_to_num(peaks[..., PEAKS.index(name)]).max(axis=1) for name in PEAKS[1::2])
            worst = max([worst, *zip(turbulence.tolist(), density.tolist(), times_s[:, 1].tolist(), strict=True)])
        return worst[2]

    def close(self) -> None:
        self._db.close()


def field_layers(field: CrowdField) -> Array:
    return np.stack([field.density, field.pressure, field.turbulence, field.velocity[..., 0], field.velocity[..., 1]])


def _packed(values: Array) -> bytes:
    return zlib.compress(values.tobytes(), 1)


def _version(db: sqlite3.Connection, path: Path) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer crowdbaro (format {version})")
    return int(version)
