"""Stored readings through the alert rules again, under other settings."""

from collections.abc import Iterator, Sequence
from typing import Any

from crowdbaro.alerts.machine import AlertMachine
from crowdbaro.config.site import Site
from crowdbaro.config.toml import checked, parse_toml
from crowdbaro.core.errors import InputError
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.readings import STALE_S
from crowdbaro.store.history import History


def replayed(history: History, other: Site | None = None, settings: Sequence[str] = ()) -> Iterator[AlertEvent]:
    """Under the rules that were in force or else `other`'s, with `settings` like `density.warning=3` on top."""
    firing: dict[str, AlertEvent] = {}
    for run in history.runs:
        site = _retuned(run.about.site, other, settings)
        machine = AlertMachine(site, run.about.full_coverage, f"{run.number}-")
        ended, first_s = machine.resume(firing.values(), run.start_s), None
        for readings in run.readings():
            first_s = readings[0].t_s if first_s is None else first_s
            if readings[0].t_s - first_s < STALE_S and not all(reading.coverage for reading in readings):
                continue  # cameras were still starting
            for event in ended + machine.update(readings):
                firing[event.id] = event
                yield event
            ended = []
        firing = {key: event for key, event in firing.items() if event.state == "firing"}


def _retuned(site: Site, other: Site | None, settings: Sequence[str]) -> Site:
    keys = site.public()
    if other:
        if not other.zones.keys() & site.zones.keys():
            raise other.error(
                "zones", f"none of them was recorded; the recording has {', '.join(list(site.zones)[:10])}"
            )
        theirs = other.public()
        keys["alerts"] = theirs.get("alerts", {})
        for name in other.zones.keys() & site.zones.keys():
            keys["zones"][name]["alerts"] = theirs["zones"][name].get("alerts", {})
    for setting in settings:
        for kind, values in parse_toml(setting, f"--set {setting}").items():
            if not isinstance(values, dict):
                raise InputError(f"--set {setting}: name the kind of alert too, like pressure.warning=0.03")
            # It goes for every zone, so it must beat what a zone sets for itself.
            tables: list[dict[str, Any]] = [keys, *keys["zones"].values()]
            for table in tables:
                table.setdefault("alerts", {}).setdefault(kind, {}).update(values)
            checked(keys["alerts"], type(site.alerts), f"--set {setting}")
    return checked(keys, Site, "--set")
