"""Serve the web app from a thread, on loopback."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

from crowdbaro.core.errors import InputError
from crowdbaro.web.app import HEADERS, web_app
from crowdbaro.web.board import Board


@contextmanager
def serving(board: Board, port: int) -> Iterator[str]:
    """Gives the page's address."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"the page can't listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port"
        ) from None
    config = uvicorn.Config(
        web_app(board), log_config=None, log_level="error", headers=HEADERS, ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), name="http", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        board.closed = server.should_exit = True
        thread.join(3)
