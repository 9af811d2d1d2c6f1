"""Serve a web app from a thread, on loopback."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp

from crowdbaro.core.errors import InputError

# Another site open in the operator's browser can neither frame the page nor show a camera's picture.
HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-store"),
]


@contextmanager
def serving(app: ASGIApp, port: int) -> Iterator[str]:
    """Gives the page's address."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"the page can't listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port"
        ) from None
    config = uvicorn.Config(
        TrustedHostMiddleware(app, ["127.0.0.1", "localhost"]),
        log_config=None,
        log_level="error",
        headers=HEADERS,
        ws="none",
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join(3)
