"""Writes the history from a thread of its own, so that a slow disk delays no alert."""

import logging
import shutil
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from crowdbaro.core.grid import GroundGrid
from crowdbaro.core.tick import Tick
from crowdbaro.store import history

MAX_WAITING = 25  # ticks
LEAST_FREE = 20_000_000  # bytes
TIDY_EVERY_S = 600
TROUBLED_S = 8  # after a failed write; most ticks write nothing, and so prove nothing
log = logging.getLogger(__name__)


class Archive:
    def __init__(self, folder: Path) -> None:
        self._folder, self._writer = folder, history.HistoryWriter(folder)
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._failure, self._failed_s, self._full = "", -float("inf"), False
        self._keep_s, self._tidied_s = float("inf"), -float("inf")
        self._thread = Thread(target=self._work, name="archive", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        return self._failure if time.monotonic() - self._failed_s < TROUBLED_S else None

    def begin(self, about: history.About, grid: GroundGrid, start_s: float) -> None:
        self._keep_s = about.site.keep_history_days * 86_400
        self._jobs.put(partial(self._writer.begin, about, grid, start_s))

    def add(self, tick: Tick) -> None:
        if self._jobs.qsize() < MAX_WAITING:
            adding = partial(self._writer.add, tick.t_s, tick.table, tick.field, bool(tick.events))
            self._jobs.put((lambda: None) if self._full else adding)
        if tick.t_s - self._tidied_s >= TIDY_EVERY_S:
            self._tidied_s = tick.t_s
            self._jobs.put(partial(self._writer.forget_before, time.time() - self._keep_s))

    def close(self) -> None:
        self._jobs.put(self._writer.close)
        self._jobs.put(None)
        self._thread.join(5)

    def _work(self) -> None:
        for job in iter(self._jobs.get, None):
            try:
                job()
                if shutil.disk_usage(self._folder).free < LEAST_FREE:
                    raise OSError(f"less than {LEAST_FREE // 1_000_000} MB is free, and that is kept for alerts")
                self._full = False
            except (sqlite3.Error, OSError) as error:
                self._full = isinstance(error, OSError)
                if not self.problem:
                    log.error("Can't write the history: %s", error)
                self._failure, self._failed_s = str(error), time.monotonic()
