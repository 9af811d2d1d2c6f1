"""The embedded broker, for a site that names none. It listens on loopback only."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Thread

from amqtt.broker import Broker
from amqtt.errors import BrokerError

from crowdbaro.core.errors import InputError

PLUGINS = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
FAREWELL_S = 0.2  # for the last messages to reach subscribers
SHUTDOWN_S = 2


@contextmanager
def embedded_broker(port: int) -> Iterator[str]:
    """Gives the running broker's URL."""
    logging.getLogger("amqtt").setLevel(logging.CRITICAL)  # it logs a traceback for each client that hangs up
    loop = asyncio.new_event_loop()
    try:
        broker = loop.run_until_complete(_start(port))
    except BrokerError as error:
        loop.close()
        cause = os.strerror(number) if (number := getattr(error.__cause__, "errno", None)) else error
        raise InputError(
            f"the MQTT broker can't listen on port {port}: {cause}. Choose another with --mqtt-port, "
            "or name a running broker in [mqtt] url"
        ) from None
    Thread(target=loop.run_forever, name="broker", daemon=True).start()
    try:
        yield f"mqtt://127.0.0.1:{port}"
    finally:
        with suppress(TimeoutError):
            asyncio.run_coroutine_threadsafe(_stop(broker), loop).result(SHUTDOWN_S)
        loop.call_soon_threadsafe(loop.stop)


async def _start(port: int) -> Broker:
    broker = Broker({"listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}}, "plugins": PLUGINS})
    await broker.start()
    return broker


async def _stop(broker: Broker) -> None:
    await asyncio.sleep(FAREWELL_S)
    await broker.shutdown()
