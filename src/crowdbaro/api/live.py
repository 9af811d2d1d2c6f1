"""The live service, inside another program."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Condition, Event

from crowdbaro.api.measuring import File, site_of
from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.messages.types import EventMessage, Update
from crowdbaro.models.model import DensityModel
from crowdbaro.receivers.routing import Channel, Letter

EventSink = Callable[[EventMessage], object]
LOOK_EVERY_S = 0.1  # at whether the service has failed
MAX_UNREAD = 100_000  # events, for a loop that never reads


class _Latest:
    """A reader that is slow skips readings, and gets their events with the next."""

    def __init__(self) -> None:
        self._changed, self._events = Condition(), deque[EventMessage](maxlen=MAX_UNREAD)
        self._update: Update | None = None
        self.begun = Event()

    def publish(self, update: Update) -> None:
        with self._changed:
            self._update = update
            self._events += update.events
            self._changed.notify()
        self.begun.set()

    def take(self, within_s: float) -> Update | None:
        with self._changed:
            if not (update := self._changed.wait_for(lambda: self._update, within_s)):
                return None
            self._update, events = None, list(self._events)
            self._events.clear()
        return replace(update, events=events)


@contextmanager
def watch(
    site: File | Site,
    sinks: Mapping[str, EventSink] | None = None,
    model: DensityModel | None = None,
    data_dir: File | None = None,
    port: int = 8080,
    mqtt_port: int = 1883,
    loop: bool = False,
) -> Iterator[Iterator[Update]]:
    """Run the service, as the command `run` does, and give its updates.

    Each sink is called with every event, in order, from a thread of its own. If it raises, it gets that event again;
    after a restart too, as long as it keeps its name.
    """
    from crowdbaro.pipeline.setup import build_rig
    from crowdbaro.runtime.http import Listener
    from crowdbaro.runtime.service import Service
    from crowdbaro.runtime.station import Options
    from crowdbaro.runtime.supervised_model import SupervisedModel, supervised
    from crowdbaro.store.files import data_folder

    config, latest, stop = site_of(site), _Latest(), Event()
    if taken := (sinks or {}).keys() & config.receivers.keys():
        raise InputError(f"'{min(taken)}' is the name of a sink and of one of the site's receivers")
    channels = {name: Channel(partial(_hand_over, sink)) for name, sink in (sinks or {}).items()}
    folder = Path(data_dir) if data_dir else data_folder(config.name)
    options = Options(Listener(port), mqtt_port, folder, loop, channels=channels, sinks=(latest,))
    rig = build_rig(config, model_for=(lambda _: SupervisedModel(lambda: model)) if model else supervised)

    def updates() -> Iterator[Update]:
        while not running.done():
            if update := latest.take(LOOK_EVERY_S):
                yield update
        running.result()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(Service(rig, options).run, stop)
        try:
            while not (running.done() or latest.begun.wait(LOOK_EVERY_S)):
                pass
            if running.done():
                running.result()
            yield updates()
        finally:
            stop.set()
    running.result()


def _hand_over(sink: EventSink, letters: Sequence[Letter]) -> None:
    sink(letters[0].event)
