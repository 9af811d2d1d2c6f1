"""Tells systemd that the service is up, and goes on ticking. See sd_notify(3)."""

import os
import socket
from contextlib import suppress

from crowdbaro.messages.types import Update


class Heartbeat:
    """A sink that does nothing where systemd isn't listening."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._message = b"READY=1\nWATCHDOG=1"

    def publish(self, update: Update) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as own:
                own.sendto(self._message, socket.MSG_DONTWAIT, self._address)
                self._message = b"WATCHDOG=1"
