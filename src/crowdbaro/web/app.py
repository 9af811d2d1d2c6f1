"""The HTTP routes."""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from crowdbaro.web.board import Board
from crowdbaro.web.metrics import Metrics

POLL_S = 0.05


def web_app(board: Board) -> Starlette:
    registry = CollectorRegistry()
    registry.register(Metrics(board))
    ProcessCollector(namespace="crowdbaro", registry=registry)

    async def health(_: Request) -> Response:
        return PlainTextResponse("ok\n") if board.ticking() else PlainTextResponse("the pipeline isn't ticking\n", 503)

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    def heat_map(request: Request) -> Response:
        picture = board.heat_map(request.path_params["camera"])
        return Response(picture, media_type="image/jpeg") if picture else PlainTextResponse("no picture\n", 404)

    async def live(_: Request) -> Response:
        return StreamingResponse(_updates(board), media_type="text/event-stream")

    return Starlette(
        routes=[
            Route("/healthz", health),
            Route("/metrics", metrics),
            Route("/api/live", live),
            Route("/api/cameras/{camera}/heat.jpg", heat_map),
            Mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True)),
        ],
    )


async def _updates(board: Board) -> AsyncIterator[bytes]:
    yield b"retry: 1000\n\n"
    sent = None
    while not board.closed:
        if (update := board.update) and update is not sent and board.ticking():
            sent = update
            yield b"data: " + to_json({"site": board.site, **vars(update)}) + b"\n\n"
        await asyncio.sleep(POLL_S)
