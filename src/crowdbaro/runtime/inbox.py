"""Commands that come over MQTT: the hub's, and acknowledgements from the clients that the site names."""

from collections import deque
from functools import partial

from pydantic import TypeAdapter, ValidationError

from crowdbaro.config.areas import HUB
from crowdbaro.config.site import Site
from crowdbaro.config.toml import describe_problems
from crowdbaro.core.errors import InputError
from crowdbaro.messages.commands import Acknowledge, Command, Reply
from crowdbaro.mqtt import topics
from crowdbaro.mqtt.publisher import Heard, Listeners
from crowdbaro.runtime.desk import Desk

MAX_BYTES = 4000
MAX_EACH_TICK = 20  # from one client
COMMAND: TypeAdapter[Command] = TypeAdapter(Command)


class Inbox:
    def __init__(self, site: Site) -> None:
        self._area = site.area
        # None stands for the hub. A client that floods crowds out only itself.
        senders = [*site.mqtt.acknowledgers, *[None] * (site.area not in (None, HUB))]
        self._waiting = {sender: deque[bytes](maxlen=MAX_EACH_TICK) for sender in senders}

    def listeners(self) -> Listeners:
        return {self._topics(sender)[0]: partial(self._hear, sender) for sender in self._waiting}

    def carried_out(self, desk: Desk) -> list[tuple[str, Reply]]:
        """The replies, and their topics."""
        replies = []
        for sender, waiting in self._waiting.items():
            for payload in [waiting.popleft() for _ in range(len(waiting))]:
                if reply := self._carry_out(desk, sender, payload):
                    replies.append((self._topics(sender)[1], reply))
        return replies

    def _carry_out(self, desk: Desk, client: str | None, payload: bytes) -> Reply | None:
        # Every area hears a client. The alert's own answers, and the hub says what is malformed.
        listening_in = client is not None and self._area not in (None, HUB)
        try:
            command = Acknowledge.model_validate_json(payload) if client else COMMAND.validate_json(payload)
        except ValidationError as error:
            cause = f"longer than {MAX_BYTES} bytes" if len(payload) > MAX_BYTES else None
            return None if listening_in else Reply(None, cause or "; ".join(describe_problems(error.errors())), None)
        if client and isinstance(command, Acknowledge):
            if self._area and not desk.has(command.alert):
                return None
            command = command.model_copy(update={"by": f"{command.by} ({client})" if command.by else client})
        try:
            return Reply(command.request, None, desk.carry_out(command))
        except InputError as error:
            return Reply(command.request, str(error), None)

    def _hear(self, sender: str | None, heard: Heard) -> None:
        if not heard.retained:  # that would be carried out again at each connection
            self._waiting[sender].append(heard.payload if len(heard.payload) <= MAX_BYTES else bytes(MAX_BYTES + 1))

    def _topics(self, sender: str | None) -> list[str]:
        pair = (topics.ACKNOWLEDGE, topics.ACKNOWLEDGED) if sender else (topics.AREA_COMMAND, topics.AREA_REPLY)
        return [topic.format(client=sender, area=self._area) for topic in pair]
