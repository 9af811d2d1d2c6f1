"""Alerts in words, through Apprise, to whichever service reaches people's phones."""

import logging
from collections.abc import Sequence

import apprise

from crowdbaro.messages.types import EventMessage
from crowdbaro.receivers.routing import Letter, UndeliveredError

BUNDLE = 10  # so that a camera's loss, which blinds several zones, rings once
# Its log repeats URLs and services' answers, and those hold tokens.
logging.getLogger("apprise").disabled = True


def is_worth_a_ring(event: EventMessage) -> bool:
    silenced = event.shelved and event.state == "firing"
    return not silenced and (event.change in ("raised", "level", "escalated", "resolved") or _is_back(event))


class Phones:
    def __init__(self, url: str, site: str) -> None:
        """Raises ValueError."""
        self._site, self._services = site, apprise.Apprise()
        if not self._services.add(url):
            raise ValueError("Apprise doesn't know this URL")
        for service in self._services:
            if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # a text that is too long would be refused
                service.overflow_mode = apprise.OverflowMode.SPLIT

    def send(self, letters: Sequence[Letter]) -> None:
        events = [letter.event for letter in letters]
        # Of an incident's events in one bundle, only the last still holds.
        worst = min({each.id: each for each in events}.values(), key=_order)
        title = f"{_heading(worst)}, {self._site}" + f" (+{len(events) - 1} more)" * (len(events) > 1)
        kind = (
            "info" if worst.state != "firing" or worst.drill else "failure" if worst.level == "critical" else "warning"
        )
        body = "\n\n".join(map(_paragraph, events))
        if not self._services.notify(body, title, apprise.NotifyType(kind), apprise.NotifyFormat.TEXT):
            raise UndeliveredError("the service can't be reached, or refuses")


def _is_back(event: EventMessage) -> bool:
    return event.change == "unshelved" and event.state == "firing"


def _order(event: EventMessage) -> tuple[bool, ...]:
    return event.drill, event.state != "firing", event.level != "critical"


def _heading(event: EventMessage) -> str:
    stage = "Ended" if event.state != "firing" else event.level.upper()
    return f"{'DRILL, ' * event.drill}{stage}: {event.kind} in {event.zone}"


def _paragraph(event: EventMessage) -> str:
    lines = [
        f"{_heading(event)}, at {event.time.astimezone():%H:%M:%S %Z on %d %b}",
        "Nobody has acknowledged it." if event.change == "escalated" else None,
        event.text,
        event.instruction if event.calls_for_instruction else None,
    ]
    return "\n".join(filter(None, lines))
