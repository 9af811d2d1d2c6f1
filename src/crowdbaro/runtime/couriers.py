"""Takes stored events to the receivers. Each has a thread and a place in the log, so none waits for another."""

import logging
from collections.abc import Iterable, Mapping
from threading import Condition, Thread

from crowdbaro.messages.types import EventMessage, ReceiverStatus
from crowdbaro.receivers.routing import Channel, Letter, RefusedError, Route, UndeliveredError

FIRST_RETRY_S, LAST_RETRY_S = 0.5, 10.0
FAREWELL_S = 1.0
log = logging.getLogger(__name__)


class Courier:
    def __init__(self, name: str, channel: Channel, place: int) -> None:
        """It has nothing to deliver up to the sequence number `place`."""
        self._name, self.channel, self._seen, self._route = name, channel, place, Route()
        self._waiting: dict[int, Letter] = {}
        self._changed, self._posted, self._closed = Condition(), False, False
        self._problem: str | None = None
        self.thread = Thread(target=self._work, name=f"receiver {name}", daemon=True)
        self.thread.start()

    @property
    def place(self) -> int:
        with self._changed:
            return next(iter(self._waiting), self._seen + 1) - 1

    def status(self) -> ReceiverStatus:
        return ReceiverStatus(self._name, len(self._waiting), self._problem)

    def post(self, events: Iterable[EventMessage]) -> None:
        """Events from before its place only remind it of what it has told."""
        with self._changed:
            for event in events:
                if (letter := self._route.letter(self.channel, event)) and event.sequence > self._seen:
                    self._waiting[event.sequence], self._posted = letter, True
                    self._changed.notify()
                self._seen = max(self._seen, event.sequence)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _work(self) -> None:
        pause_s: float | None = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._posted or self._closed, pause_s)
                if self._closed:
                    return
                letters, self._posted = list(self._waiting.values()), False
            if (problem := self._round(letters)) != self._problem:
                log.warning("Receiver %s: %s", self._name, f"{problem}. Alerts are kept for it." if problem else "back")
            self._problem, pause_s = problem, min(2 * (pause_s or FIRST_RETRY_S), LAST_RETRY_S) if problem else None

    def _round(self, letters: list[Letter]) -> str | None:
        """In order. A letter that is refused holds up its own incident, and no other."""
        channel, refused, problem = self.channel, set[str](), None
        for start in range(0, len(letters), channel.bundle):
            bundle = [each for each in letters[start : start + channel.bundle] if each.event.id not in refused]
            if self._closed or not bundle:
                continue
            try:
                channel.send(bundle)
            except RefusedError as error:
                problem = str(error)
                refused.update(each.event.id for each in bundle)
            except Exception as error:  # a stranger's words may hold a secret
                return str(error) if isinstance(error, UndeliveredError) else f"it raised {type(error).__name__}"
            else:
                with self._changed:
                    for letter in bundle:
                        del self._waiting[letter.event.sequence]
        return problem


class Couriers:
    """Call it from one thread."""

    def __init__(
        self, channels: Mapping[str, Channel], places: Mapping[str, int], backlog: list[EventMessage], sequence: int
    ) -> None:
        self._sequence = sequence
        self._all = {name: Courier(name, channel, places.get(name, sequence)) for name, channel in channels.items()}
        for name in places.keys() & self._all.keys():
            self._all[name].post(backlog)

    def take_up(self, channels: Mapping[str, Channel]) -> None:
        """A receiver that keeps its name keeps what is waiting for it."""
        for name in self._all.keys() - channels.keys():
            self._all.pop(name).close()
        for name, channel in channels.items():
            self._all[name] = self._all.get(name) or Courier(name, channel, self._sequence)
            self._all[name].channel = channel

    def post(self, events: list[EventMessage]) -> None:
        if events:
            self._sequence = events[-1].sequence
            for courier in self._all.values():
                courier.post(events)

    def places(self) -> dict[str, int]:
        return {name: courier.place for name, courier in self._all.items()}

    def statuses(self) -> list[ReceiverStatus]:
        return [courier.status() for courier in self._all.values()]

    def close(self) -> None:
        for courier in self._all.values():
            courier.close()
        for courier in self._all.values():
            courier.thread.join(FAREWELL_S / len(self._all))
