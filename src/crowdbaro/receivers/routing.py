"""Which events a receiver is told of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from crowdbaro.config.areas import HUB
from crowdbaro.config.receivers import Receiver
from crowdbaro.messages.types import EventMessage


class Letter(NamedTuple):
    event: EventMessage
    earlier: tuple[EventMessage, ...]  # the first and the last that this receiver got of the same incident


class UndeliveredError(Exception):
    """The message says why, and holds no address."""


class RefusedError(UndeliveredError):
    """The receiver works, and objects to this one letter."""


@dataclass(frozen=True)
class Channel:
    """One receiver: what it wants, and the way there."""

    send: Callable[[Sequence[Letter]], object]  # raises unless they arrived
    wants: Callable[[EventMessage], bool] = lambda _: True
    rule: Receiver | None = None
    bundle: int = 1  # letters that may go as one


class Route:
    """Whoever was told that an incident began is told the rest of it, whatever its level has become."""

    def __init__(self) -> None:
        self._told: dict[tuple[str, str], tuple[EventMessage, ...]] = {}

    def letter(self, channel: Channel, event: EventMessage) -> Letter | None:
        earlier = tuple(each for each in self._told.get((event.zone, event.kind), ()) if each.id == event.id)
        if not (channel.wants(event) and (earlier or _concerns(channel.rule, event))):
            return None
        self._told[event.zone, event.kind] = (*earlier[:1], event)
        return Letter(event, earlier)


def _concerns(rule: Receiver | None, event: EventMessage) -> bool:
    if rule is None:
        return True
    everywhere = (event.zone, event.area, event.kind) == (HUB, HUB, "blind")
    return (
        (everywhere or not rule.zones or event.zone in rule.zones)
        and (not rule.kinds or event.kind in rule.kinds or event.drill)  # a drill tries every receiver of its zone
        and (rule.level == "warning" or event.level == "critical")
    )
