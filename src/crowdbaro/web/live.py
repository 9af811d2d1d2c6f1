"""What is happening now: the page's stream, and the same for programs that would rather ask."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Query, Response, WebSocket, WebSocketDisconnect
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from crowdbaro.messages.types import Update
from crowdbaro.web.access import Access, Person
from crowdbaro.web.board import Board, message, only_for

ZONES_PER_S = 1000  # a larger site's readings are sent less often, and its alerts still at once
MAX_STREAMS = 500
SIGN_IN = 4401  # the code that closes a stream to someone who isn't signed in
PLAN_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp"}


def live_routes(board: Board, access: Access) -> APIRouter:
    router, viewer = APIRouter(tags=["Now"]), [Depends(access.needs("viewer"))]

    @router.get("/api/state")
    async def state(person: Annotated[Person, Depends(access.needs("viewer", stewards=True))]) -> Update:
        """The latest readings, alerts and cameras. It fails when the pipeline isn't ticking."""
        if not ((update := board.update) and board.controls.ticking()):
            raise HTTPException(503, "the pipeline isn't ticking")
        return only_for(update, person.zones) if person.zones else update

    @router.get("/api/cameras/{camera}/heat.jpg", dependencies=viewer, response_class=Response)
    def heat_map(camera: str) -> Response:
        """A camera's picture with density laid over it."""
        if not (picture := board.controls.heat_map(camera)):
            raise HTTPException(404, "no picture")
        return Response(picture, media_type="image/jpeg")

    @router.get("/api/plan", dependencies=viewer, include_in_schema=False)
    def plan() -> Response:
        site = board.shown.site
        if not (site.plan and (path := site.folder / site.plan.image).is_file()):
            raise HTTPException(404, "no plan")
        return FileResponse(path, media_type=PLAN_TYPES[path.suffix.lower()])

    @router.websocket("/api/live")
    async def live(socket: WebSocket, zone: Annotated[list[str] | None, Query()] = None) -> None:
        if len(board.listeners) >= MAX_STREAMS:
            return await socket.close()
        await socket.accept()
        changed = asyncio.Event()
        board.listeners.add(wake := partial(asyncio.get_running_loop().call_soon_threadsafe, changed.set))
        try:
            with suppress(WebSocketDisconnect, RuntimeError):
                await socket.close(await _stream(socket, board, access, tuple(zone or ()), changed))
        finally:
            board.listeners.discard(wake)
        return None

    return router


async def _stream(
    socket: WebSocket, board: Board, access: Access, asked: tuple[str, ...], changed: asyncio.Event
) -> int:
    """A slow screen skips updates, and never falls behind. Gives the code to close with."""
    shown, known, trend, mapped_s, sent_s, news = None, None, None, 0.0, 0.0, -1
    while not board.closed:
        if not (person := access.person(socket)):
            return SIGN_IN
        zones = tuple(filter(person.sees, asked)) or person.zones
        if shown is not board.shown or person != known:
            shown, known, trend = board.shown, person, None
            layout = await run_in_threadpool(getattr, shown, "layout")
            if zones:
                layout = {
                    "zones": [
                        {key: each[key] for key in ("name", "limits")}
                        for each in layout["zones"]
                        if each["name"] in zones
                    ]
                }
            about = {"me": person, "steward": bool(zones), "editable": shown.editable}
            about |= {} if zones else {"cameras": shown.cameras, "zones_of": shown.zones_of}
            await socket.send_text(message("site", vars(shown.info) | layout | about))
        due = news != board.news or time.monotonic() - sent_s >= min(1, len(zones or shown.site.zones) / ZONES_PER_S)
        if due and board.update and board.controls.ticking():
            news, update, sent_s = board.news, board.update, time.monotonic()
            await socket.send_text(board.update_text(update, zones))
            if (samples := list(board.trends.copy())) and samples[-1] is not trend:
                new, trend = samples[-1:] if trend else samples, samples[-1]
                new = [{name: each[name] for name in zones if name in each} for each in new] if zones else new
                await socket.send_text(message("trends", new))
            if not zones and time.monotonic() - mapped_s >= shown.map_every_s:
                mapped_s = time.monotonic()
                if drawn := await run_in_threadpool(board.map_text):
                    await socket.send_text(drawn)
        await changed.wait()
        changed.clear()
    return 1001
