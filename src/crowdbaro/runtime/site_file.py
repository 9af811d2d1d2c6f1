"""The site file of a running service. A change applies without a restart, and a bad one leaves the old site running."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from threading import Event, RLock, Thread

from crowdbaro.config.site import Site
from crowdbaro.config.text import read_text
from crowdbaro.config.toml import MAX_BYTES
from crowdbaro.core.errors import InputError
from crowdbaro.store.files import replace_file

LOOK_EVERY_S = 1.0
# Checks a site through and through, and gives the function that puts it in force.
Preparer = Callable[[Site], Callable[[], None]]
log = logging.getLogger(__name__)


class SiteFile:
    def __init__(self, path: Path) -> None:
        """The file need not exist yet."""
        self.path, self.text = path, self._read(path)
        self.site = Site.parse(self.text, path) if self.text.strip() else None
        self.problem: str | None = None  # why what is on disk is not in force
        self.prepare: Preparer = lambda _: lambda: None
        self.lock = RLock()

    @property
    def revision(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()[:12]

    def save(self, text: str) -> None:
        with self.lock:
            if self._read(self.path) != self.text:
                raise InputError(f"{self.path} has been edited since, and saving would undo that; reload this page")
            self._adopt(text, write=True)

    def follow(self, stop: Event) -> None:
        Thread(target=self._follow, args=(stop,), name="site file", daemon=True).start()

    def _follow(self, stop: Event) -> None:
        seen, tried = self.text, self.text
        while not stop.wait(LOOK_EVERY_S):
            with self.lock:
                try:
                    settled, seen = seen, self._read(self.path)
                    if seen == self.text:
                        tried, self.problem = seen, None
                    elif seen == settled != tried:  # an editor may have been in the middle of writing it
                        self._adopt(tried := seen, write=False)
                except Exception as error:  # whatever is wrong with it, the old site goes on
                    problem = str(error) if isinstance(error, InputError) else repr(error)
                    if problem != self.problem:
                        log.error("The site file's change is refused, and the site from before runs on. %s", problem)
                    self.problem = problem

    def _adopt(self, text: str, write: bool) -> None:
        site = Site.parse(text, self.path)
        if self.site and (site.name, site.mqtt) != (self.site.name, self.site.mqtt):
            raise site.error("name and mqtt", "subscribers depend on these, so changing them takes a restart")
        put_in_force = self.prepare(site)
        if write:
            try:
                replace_file(self.path, text.encode())
            except OSError as error:
                raise InputError(f"{self.path}: {error.strerror}") from None
        put_in_force()
        self.site, self.text, self.problem = site, text, None

    @staticmethod
    def _read(path: Path) -> str:
        return read_text(path, MAX_BYTES, newline="") if path.exists() else ""
