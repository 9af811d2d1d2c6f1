"""What an operator does about an alert. Each call returns once its event is on disk."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from pydantic import BaseModel, ConfigDict, Field

from crowdbaro.core.events import Level
from crowdbaro.messages.types import EventMessage
from crowdbaro.web.access import Access, Person
from crowdbaro.web.board import Board

MAX_SHELF_MINUTES = 60


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)


class Signed(Body):
    by: Annotated[
        str, Field(max_length=64, description="Who, where there is no login. An account's name overrules it.")
    ] = ""


class Acknowledgement(Signed):
    note: Annotated[str, Field(max_length=500)] = ""
    level: Annotated[Level | None, Field(description="The level that was seen. If it has risen since, this fails.")] = (
        None
    )


class Shelving(Signed):
    reason: Annotated[str, Field(min_length=1, max_length=500)]
    minutes: Annotated[float, Field(gt=0, le=MAX_SHELF_MINUTES)] = 15


class Drill(Body):
    zone: Annotated[str | None, Field(max_length=64, description="The site's first, if none is named.")] = None
    level: Level = "warning"
    seconds: Annotated[float, Field(gt=0, le=600)] = 30


def action_routes(board: Board, access: Access) -> APIRouter:
    router, controls, operator = APIRouter(tags=["Alerts"]), board.controls, access.needs("operator", stewards=True)

    async def handler(alert_id: str, person: Annotated[Person, Depends(operator)]) -> Person:
        alerts = board.update.alerts if board.update else []
        if not any(alert.id == alert_id and person.sees(alert.zone) for alert in alerts):
            raise HTTPException(404, "there is no such alert, or another has taken its place")
        return person

    @router.post("/api/alerts/{alert_id}/acknowledgement", status_code=204)
    def acknowledge(alert_id: str, body: Acknowledgement, person: Annotated[Person, Depends(handler)]) -> None:
        """Say that someone is dealing with it. It stops sounding, and doesn't escalate."""
        controls.acknowledge(alert_id, body.level, _signer(person, body), body.note)

    @router.post("/api/alerts/{alert_id}/shelf", status_code=204)
    def shelve(alert_id: str, body: Shelving, person: Annotated[Person, Depends(handler)]) -> None:
        """Silence this kind of alert in this zone for a while. It is still shown, logged and published."""
        controls.shelve(alert_id, _signer(person, body), body.reason, body.minutes)

    @router.delete("/api/alerts/{alert_id}/shelf", status_code=204, dependencies=[Depends(handler)])
    def unshelve(alert_id: str) -> None:
        """End a shelf early."""
        controls.unshelve(alert_id)

    @router.post("/api/drills", dependencies=[Depends(access.needs("operator"))])
    def drill(body: Drill) -> EventMessage:
        """Send an alert of the kind `drill` down the real path. It ends by itself."""
        return controls.drill(body.zone, body.level, body.seconds)

    return router


def _signer(person: Person, body: Signed) -> str:
    if not (name := person.name or body.by):
        raise HTTPException(400, "by: say who you are")
    return name
