"""The HTTP routes, put together."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from starlette.types import Receive, Scope, Send

from crowdbaro.config.toml import describe_problems
from crowdbaro.core.errors import InputError
from crowdbaro.web.access import Access
from crowdbaro.web.actions import action_routes
from crowdbaro.web.board import Board
from crowdbaro.web.live import live_routes
from crowdbaro.web.metrics import Metrics
from crowdbaro.web.review import review_routes
from crowdbaro.web.setup import Editor, setup_routes


def web_app(board: Board, access: Access, editor: Editor | None = None) -> FastAPI:
    app, registry = _bare(access, editor), CollectorRegistry()
    registry.register(Metrics(board))
    ProcessCollector(namespace="crowdbaro", registry=registry)

    @app.get("/healthz", tags=["Monitoring"], response_class=PlainTextResponse)
    async def health() -> Response:
        """200 while the pipeline ticks, and otherwise 503. It needs no login."""
        ticking = board.controls.ticking()
        return PlainTextResponse("ok\n") if ticking else PlainTextResponse("the pipeline isn't ticking\n", 503)

    @app.get(
        "/metrics",
        tags=["Monitoring"],
        response_class=PlainTextResponse,
        dependencies=[Depends(access.needs("viewer"))],
    )
    def metrics() -> Response:
        """Prometheus text."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    for routes in (live_routes, action_routes):
        app.include_router(routes(board, access))
    if board.history_dir:
        app.include_router(review_routes(board, board.history_dir, access))
    return _with_pages(app)


def setup_app(editor: Editor, access: Access) -> FastAPI:
    """For a site that doesn't run yet."""
    return _with_pages(_bare(access, editor))


def _bare(access: Access, editor: Editor | None) -> FastAPI:
    # FastAPI's own documentation pages load from a CDN, so the page has one of its own.
    app = FastAPI(
        title="crowdbaro", version=version("crowdbaro"), openapi_url="/api/openapi.json", docs_url=None, redoc_url=None
    )

    @app.exception_handler(InputError)
    async def refused(_: Request, error: InputError) -> Response:
        return JSONResponse({"detail": str(error)}, 400)

    @app.exception_handler(OSError)
    async def failed(_: Request, error: OSError) -> Response:
        return JSONResponse({"detail": f"the disk fails: {error.strerror}"}, 507)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        # The usual answer would repeat what was sent, and a password with it.
        problems = [each | {"loc": [step for step in each["loc"][1:] if step != "draft"]} for each in error.errors()]
        return JSONResponse({"detail": "\n".join(describe_problems(problems))}, 422)

    app.include_router(access.routes())
    if editor:
        app.include_router(setup_routes(editor, access))
    return app


def _with_pages(app: FastAPI) -> FastAPI:
    app.mount("/", _Pages(directory=Path(__file__).parent / "static", html=True))
    return app


class _Pages(StaticFiles):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (super().__call__(scope, receive, send) if scope["type"] == "http" else send({"type": "websocket.close"}))
