"""The embedded broker, for a site that names none. It is started again if it dies."""

import json
import logging
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress

from crowdbaro.config.mqtt import Target
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.messages.types import Update
from crowdbaro.mqtt import topics

PROGRAM = "from crowdbaro.mqtt.broker_process import main; main()"
RESTART_S = 2.0
LINGER_S = 3.0  # an earlier service's broker may hold the port for this long
log = logging.getLogger(__name__)


class EmbeddedBroker:
    def __init__(self, site: Site, port: int) -> None:
        """It starts at once, and `wait` says whether that worked."""
        self._port, secret, config, root = port, secrets.token_hex(16), site.mqtt, topics.root_of(site)
        binds = [
            f"{config.listen}:{port}",
            *([] if config.listen in ("127.0.0.1", "0.0.0.0") else [f"127.0.0.1:{port}"]),
        ]
        self._settings = json.dumps(
            {
                "binds": binds,
                "secret": secret,
                "password": config.password(site.folder),
                "status": f"{root}/{topics.STATUS}",
                "open": [f"{root}/{topics.ACKNOWLEDGE.format(client=name)}" for name in config.acknowledgers],
            }
        )
        # amqtt drops whoever has a client's id before it checks the password, so this one is hard to guess.
        self.target = Target("127.0.0.1", port, "crowdbaro", secret, client_id=f"crowdbaro-{secrets.token_hex(6)}")
        self._start()

    def wait(self) -> None:
        deadline_s = time.monotonic() + LINGER_S
        while (answer := self._output.readline().decode().strip()) != "ready":
            self.close()
            if time.monotonic() > deadline_s:
                raise InputError(
                    f"the MQTT broker can't listen on port {self._port}: {answer or 'it stopped'}. "
                    "Choose another with --mqtt-port, or name a running broker in [mqtt] url"
                )
            self._start()

    def publish(self, update: Update) -> None:
        if self._process.poll() is None:
            with suppress(OSError):
                os.write(self._input.fileno(), b"\n")
        elif time.monotonic() - self._started_s > RESTART_S:
            log.error("The embedded broker has stopped, and is being started again.")
            self.close()
            self._start()

    def close(self) -> None:
        for pipe in (self._input, self._output):
            with suppress(OSError):
                pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(LINGER_S)
        self._process.kill()

    def _start(self) -> None:
        command, self._started_s = [sys.executable, "-P", "-c", PROGRAM], time.monotonic()
        self._process = subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._input.write(f"{self._settings}\n".encode())
        os.set_blocking(self._input.fileno(), False)  # a broker that hangs must not hold a tick up
