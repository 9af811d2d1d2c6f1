"""Looking back: any moment of the event, and its readings, alerts, clips and report as files."""

import math
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import FileResponse, StreamingResponse

from crowdbaro.store.clips import ClipFolder
from crowdbaro.store.history import History
from crowdbaro.store.past_events import incidents, past_events
from crowdbaro.store.spreadsheets import events_csv, readings_csv
from crowdbaro.web.access import Access
from crowdbaro.web.board import Board
from crowdbaro.web.site_map import SiteMap, layout

MAX_LISTED = 500  # incidents on the page; the files hold them all
Seconds = Annotated[float, Query(description="Seconds since 1970, UTC.")]


def review_routes(board: Board, folder: Path, access: Access) -> APIRouter:
    router = APIRouter(prefix="/api/history", tags=["Afterwards"], dependencies=[Depends(access.needs("viewer"))])
    clips = ClipFolder(folder)

    @lru_cache(4)
    def drawing(run_number: int) -> tuple[SiteMap, dict[str, Any]]:
        with closing(History(folder)) as history:
            site = next(run for run in history.runs if run.number == run_number).about.site
        site_map = SiteMap(site, site.ground())
        return site_map, layout(site, site_map.box)

    @router.get("", include_in_schema=False)
    def overview() -> dict[str, Any]:
        with closing(History(folder)) as history:
            span_s = history.span_s
        cameras, listed = board.shown.cameras if (folder / "clips").exists() else {}, []
        for events in incidents(past_events(folder))[-MAX_LISTED:]:
            filmed = [camera for camera in cameras if clips.path(events[0].id, camera).exists()]
            listed.append({"events": events, "clips": filmed})
        return {"span_s": span_s, "incidents": listed}

    @router.get("/moment", include_in_schema=False)
    def moment(at_s: float) -> dict[str, Any]:
        with closing(History(folder)) as history:
            kept = history.map_at(at_s)
            readings = [*kept[0].readings(at_s - 1, at_s)][-1:] if kept else []
        if not (kept and readings):
            return {}
        site_map, laid_out = drawing(kept[0].number)
        return {"site": laid_out, "map": site_map.pictures(kept[2], []), "mapped_s": kept[1], "readings": readings[0]}

    @router.get("/readings.csv", response_class=Response)
    def readings(first_s: Seconds = 0, last_s: Seconds = 1e11, every_s: Annotated[float, Query(ge=0)] = 1) -> Response:
        """Each zone's readings, one in `every_s` seconds."""
        history = History(folder)

        def rows() -> Iterator[str]:
            with closing(history):
                yield from readings_csv(history, first_s, last_s, every_s if math.isfinite(every_s) else 1)

        return StreamingResponse(rows(), headers=_saved_as("readings.csv"), media_type="text/csv")

    @router.get("/events.csv", response_class=Response)
    def events() -> Response:
        """Every event of every alert."""
        return Response(events_csv(past_events(folder)), headers=_saved_as("events.csv"), media_type="text/csv")

    @router.get("/report.html", response_class=Response)
    def report() -> Response:
        """The event report, as one file."""
        from crowdbaro.web.report import report_page

        return Response(report_page(folder), headers=_saved_as("report.html"), media_type="text/html")

    @router.get("/clips/{alert_id}/{camera}.mp4", response_class=Response)
    def clip(alert_id: str, camera: str) -> Response:
        """The blurred clip of an alert, where the site keeps them."""
        if not (path := clips.path(alert_id, camera)).is_file():
            raise HTTPException(404, "there is no such clip, or it has expired")
        return FileResponse(path, media_type="video/mp4")

    return router


def _saved_as(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}
