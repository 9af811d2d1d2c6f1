"""Serve a web app from a thread."""

import ipaddress
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from crowdbaro.core.errors import InputError
from crowdbaro.store.accounts import Accounts
from crowdbaro.web.guard import Guard

# Another site open in the operator's browser can neither frame the page nor show a camera's picture.
HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]


@dataclass(frozen=True)
class Listener:
    port: int
    host: str = "127.0.0.1"
    certificate: Path | None = None
    key: Path | None = None
    names: tuple[str, ...] = ()  # that it is reached by, beside its addresses and the machine's own name
    behind_proxy: bool = False
    accounts_dir: Path | None = None  # in place of the data folder

    @property
    def private(self) -> bool:
        """Whether only this machine's own users reach it."""
        try:
            return not self.behind_proxy and (self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback)
        except ValueError:
            return False

    def accounts(self, data_dir: Path | None) -> Accounts | None:
        """None where no login is needed. Refuses to listen to a network unguarded."""
        if self.private:
            return None
        data_dir = self.accounts_dir or data_dir
        if not (data_dir and (accounts := Accounts(data_dir)).all):
            command = f"crowdbaro user add NAME --role admin --data-dir {data_dir or 'FOLDER'}"
            raise InputError(f"beyond this machine the page needs accounts; add one: {command}")
        if not (self.certificate or self.behind_proxy):
            raise InputError("beyond this machine passwords need TLS; give --tls-cert and --tls-key, or --behind-proxy")
        return accounts


@contextmanager
def serving(app: ASGIApp, listener: Listener) -> Iterator[str]:
    """Gives the page's address."""
    names = {"localhost", *listener.names, *(() if listener.private else (socket.gethostname(), listener.host))}
    config = uvicorn.Config(
        Guard(app, {name.lower() for name in names}),
        log_config=None,
        log_level="error",
        headers=HEADERS,
        server_header=False,
        lifespan="off",
        proxy_headers=listener.behind_proxy,
        ws="websockets-sansio",
        ws_max_size=1024,
        ws_per_message_deflate=False,
        timeout_graceful_shutdown=1,
        ssl_certfile=listener.certificate,
        ssl_keyfile=listener.key and str(listener.key),
    )
    try:
        config.load()
    except OSError as error:
        cause = "they are not a matching pair of PEM files" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"--tls-cert and --tls-key: {cause}") from None
    try:
        family = socket.AF_INET6 if ":" in listener.host else socket.AF_INET
        bound = socket.create_server((listener.host, listener.port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(
            f"the page can't listen on port {listener.port}: {cause}. Choose another with --port"
        ) from None
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([bound],), name="http", daemon=True)
    thread.start()
    try:
        host = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(listener.host, listener.host)
        scheme = "https" if listener.certificate else "http"
        yield f"{scheme}://{f'[{host}]' if ':' in host else host}:{bound.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join(3)
