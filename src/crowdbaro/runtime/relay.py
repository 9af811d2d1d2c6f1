"""Passes the hub's commands to the areas, and waits for their replies."""

import secrets
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from pydantic import TypeAdapter

from crowdbaro.core.errors import InputError
from crowdbaro.messages.commands import Command, Reply
from crowdbaro.messages.types import EventMessage
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.publisher import Heard, Publisher

REPLY_S = 2.0
REPLY = TypeAdapter(Reply)


class UnansweredError(InputError):
    pass


class Relay:
    def __init__(self) -> None:
        self._asked: dict[str | None, Future[Reply]] = {}

    def ask(self, publisher: Publisher, area: str, command: Command) -> EventMessage:
        """Raises InputError with the area's own objection."""
        request = secrets.token_hex(8)
        self._asked[request] = answer = Future[Reply]()
        try:
            publisher.send(topics.AREA_COMMAND.format(area=area), command.model_copy(update={"request": request}))
            reply = answer.result(REPLY_S)
        except TimeoutError:
            raise UnansweredError(f"the area '{area}' doesn't answer") from None
        finally:
            del self._asked[request]
        if not reply.event:
            raise InputError(reply.error)
        return reply.event

    def hear(self, heard: Heard) -> None:
        reply = REPLY.validate_json(heard.payload)
        if answer := self._asked.get(reply.request):
            with suppress(InvalidStateError):
                answer.set_result(reply)
