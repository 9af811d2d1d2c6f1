"""The setup page's routes. They are its own, and no part of the API."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Protocol

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from crowdbaro.config.draft import Draft
from crowdbaro.config.values import Pair
from crowdbaro.messages.commands import Body
from crowdbaro.web.access import Access

Answer = dict[str, Any]


class Editor(Protocol):
    def state(self) -> Answer: ...
    def upload_path(self) -> Path: ...
    def add_address(self, address: str) -> Answer: ...
    def add_video(self, upload: Path) -> Answer: ...
    def add_plan(self, upload: Path) -> Answer: ...
    def picture(self, ticket: str) -> bytes: ...
    def check(self, draft: Draft, camera: str, pixels: list[Pair]) -> Answer: ...
    def save(self, draft: Draft, revision: str) -> None: ...


class Address(Body):
    address: Annotated[str, Field(max_length=2000)]


class Check(Body):
    draft: Draft
    camera: str
    pixels: Annotated[list[Pair], Field(max_length=100)] = []


class Saving(Body):
    draft: Draft
    revision: str


def setup_routes(editor: Editor, access: Access) -> APIRouter:
    router = APIRouter(prefix="/api/setup", dependencies=[Depends(access.needs("admin"))], include_in_schema=False)

    async def uploaded(request: Request, take: Callable[[Path], Answer]) -> Answer:
        path = editor.upload_path()
        try:
            with path.open("wb") as file:
                async for chunk in request.stream():
                    await run_in_threadpool(file.write, chunk)
            return await run_in_threadpool(take, path)
        finally:
            path.unlink(missing_ok=True)

    @router.get("")
    def state() -> Answer:
        return editor.state()

    @router.put("")
    def save(body: Saving) -> Answer:
        editor.save(body.draft, body.revision)
        return editor.state()

    @router.post("/address")
    def address(body: Address) -> Answer:
        return editor.add_address(body.address)

    @router.post("/video")
    async def video(request: Request) -> Answer:
        return await uploaded(request, editor.add_video)

    @router.post("/plan")
    async def plan(request: Request) -> Answer:
        return await uploaded(request, editor.add_plan)

    @router.get("/picture")
    def picture(ticket: str) -> Response:
        return Response(editor.picture(ticket), media_type="image/jpeg")

    @router.post("/check")
    def check(body: Check) -> Answer:
        return editor.check(body.draft, body.camera, body.pixels)

    return router
