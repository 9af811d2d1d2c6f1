"""The embedded broker's own process. It outlives the service by a moment, to tell subscribers that it has gone.

Standard input brings its settings as one line of JSON, and then a line for each of the service's ticks.
"""

import asyncio
import hmac
import json
import logging
import os
import signal
import sys
from contextlib import suppress
from threading import Thread
from typing import Any

from amqtt.broker import Broker
from amqtt.contexts import Action
from amqtt.errors import BrokerError
from amqtt.plugins.base import BaseAuthPlugin, BaseTopicPlugin

OURS = "crowdbaro/"
SILENCE_S = 5.0
FAREWELL_S = 0.5  # for the last messages to reach subscribers
settings: dict[str, Any] = {}


class Doorman(BaseAuthPlugin):  # type: ignore[misc]
    async def authenticate(self, *, session: Any) -> bool:
        if _knows(session, settings["secret"]):
            return True
        # A last will is published without being filtered.
        harmless = not (session.will_flag and session.will_topic.startswith(OURS))
        return harmless and (not settings["password"] or _knows(session, settings["password"]))


class OurTopics(BaseTopicPlugin):  # type: ignore[misc]
    async def topic_filtering(self, *, session: Any = None, topic: str = "", action: Any = None) -> bool:
        ours = topic.startswith(OURS) and topic not in settings["open"]
        return action != Action.PUBLISH or not ours or _knows(session, settings["secret"])


def _knows(session: Any, secret: str) -> bool:
    return hmac.compare_digest((session.password or "").encode(), secret.encode())


async def _serve() -> None:
    listeners = {
        name: {"type": "tcp", "bind": bind} for name, bind in zip(("default", "own"), settings["binds"], strict=False)
    }
    broker = Broker({"listeners": listeners, "plugins": {f"{__name__}.Doorman": {}, f"{__name__}.OurTopics": {}}})
    try:
        await broker.start()
    except BrokerError as error:
        number = getattr(error.__cause__, "errno", None)
        return print(os.strerror(number) if number and number > 0 else error.__cause__ or error, flush=True)
    print("ready", flush=True)
    loop, ticks, online = asyncio.get_running_loop(), asyncio.Queue[bool](), False

    def listen() -> None:
        for _ in sys.stdin.buffer:
            loop.call_soon_threadsafe(ticks.put_nowait, True)
        loop.call_soon_threadsafe(ticks.put_nowait, False)

    Thread(target=listen, daemon=True).start()
    while True:
        try:
            if not (online := await asyncio.wait_for(ticks.get(), SILENCE_S if online else None)):
                return await asyncio.sleep(FAREWELL_S)  # the service's socket has closed too, and that sends its will
        except TimeoutError:  # amqtt sends no will for a client that only falls silent
            online = False
            await broker.retain_message(None, settings["status"], b"offline", 1)
            await broker.internal_message_broadcast(settings["status"], b"offline", 1)


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # they reach the whole group, and the service must say goodbye first
        signal.signal(number, signal.SIG_IGN)
    logging.disable(logging.CRITICAL)  # it logs a traceback for each client that hangs up
    settings.update(json.loads(sys.stdin.buffer.readline()))
    with suppress(BrokenPipeError):  # the service stopped before this was ready
        asyncio.new_event_loop().run_until_complete(_serve())
    os._exit(0)  # amqtt's own shutdown waits for every subscriber to leave
