"""Hands freed memory back to the system."""

import ctypes
import platform
from threading import Event, Thread

EVERY_S = 20.0


def keep_trimmed(stop: Event) -> None:
    """glibc keeps what each thread has freed. Cameras that come and go would add megabytes a minute."""

    def work() -> None:
        while not stop.wait(EVERY_S):
            ctypes.CDLL(None).malloc_trim(0)

    if platform.libc_ver()[0] == "glibc":
        Thread(target=work, name="memory", daemon=True).start()
