"""What an operator does about an alert. Each call returns once its event is on disk."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException

from crowdbaro.messages.commands import (
    Acknowledge,
    Acknowledgement,
    Drill,
    Rehearsal,
    Shelve,
    Shelving,
    Signed,
    Unshelve,
)
from crowdbaro.messages.types import EventMessage
from crowdbaro.web.access import Access, Person
from crowdbaro.web.board import Board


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
        controls.carry_out(Acknowledge(alert=alert_id, **_signed(person, body)))

    @router.post("/api/alerts/{alert_id}/shelf", status_code=204)
    def shelve(alert_id: str, body: Shelving, person: Annotated[Person, Depends(handler)]) -> None:
        """Silence this kind of alert in this zone for a while. It is still shown, logged and published."""
        controls.carry_out(Shelve(alert=alert_id, **_signed(person, body)))

    @router.delete("/api/alerts/{alert_id}/shelf", status_code=204, dependencies=[Depends(handler)])
    def unshelve(alert_id: str) -> None:
        """End a shelf early."""
        controls.carry_out(Unshelve(alert=alert_id))

    @router.post("/api/drills", dependencies=[Depends(access.needs("operator"))])
    def drill(body: Rehearsal) -> EventMessage:
        """Send an alert of the kind `drill` down the real path. It ends by itself."""
        return controls.carry_out(Drill(**body.model_dump()))

    return router


def _signed(person: Person, body: Signed) -> dict[str, Any]:
    if not (name := person.name or body.by):
        raise HTTPException(400, "by: say who you are")
    return body.model_dump() | {"by": name}
