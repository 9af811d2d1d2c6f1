"""The event report: one page that needs nothing else, and prints well."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from crowdbaro.core.arrays import Array
from crowdbaro.core.errors import InputError
from crowdbaro.messages.types import EventMessage
from crowdbaro.store import event_log
from crowdbaro.store.history import PEAKS, History, Run
from crowdbaro.store.past_events import incidents, past_events

BINS, HEIGHT = 300, 60  # of a curve
GAP_S = 3.0  # between stored readings: for longer, nothing was watching


@dataclass(frozen=True)
class Curve:
    path: str
    unknown: str  # the path of the stretches in which some of the zone wasn't measured
    levels: list[tuple[float, float]]  # each limit, and its height


def report_page(folder: Path) -> str:
    with closing(History(folder)) as history:
        runs = [(run, *peaks) for run in history.runs if len((peaks := run.peaks())[0])]
        (first_s, last_s), events = history.span_s, past_events(folder)

        def clock(at_s: float, dated: bool = False) -> str:
            if history.recording:
                return str(timedelta(seconds=round(at_s)))
            pattern = "%Y-%m-%d %H:%M:%S %Z" if dated else "%d %b %H:%M:%S" if last_s - first_s > 72_000 else "%H:%M:%S"
            return datetime.fromtimestamp(at_s, UTC).astimezone().strftime(pattern)

        spans_s = np.concatenate([times_s for _, times_s, _ in runs])
        gaps = np.column_stack([spans_s[:-1, 1], spans_s[1:, 0]])
        alerts = [_alert(incident, last_s) for incident in incidents(events)]
        answered = [alert["response_s"] for alert in alerts if alert["response_s"] is not None and not alert["drill"]]
        environment = Environment(
            loader=PackageLoader("crowdbaro.web", "."), autoescape=True, undefined=StrictUndefined
        )
        environment.filters.update(clock=clock, duration=_duration)
        return environment.get_template("report.html").render(
            name=runs[-1][0].about.site.name,
            simulated=any(run.about.simulated for run, _, _ in runs),
            recording=history.recording,
            first_s=first_s,
            last_s=last_s,
            zones=_zones(runs, first_s, last_s),
            alerts=[alert for alert in alerts if alert["kind"] != "blind"],
            blind=[alert for alert in alerts if alert["kind"] == "blind"],
            gaps=gaps[gaps[:, 1] - gaps[:, 0] > GAP_S].tolist(),
            response_s=float(np.median(answered)) if answered else None,
            versions=_versions([run for run, _, _ in runs], [times_s[0, 0] for _, times_s, _ in runs]),
            chain=None if history.recording else _chain(folder),
            bins=BINS,
            height=HEIGHT,
        )


def _zones(runs: Sequence[tuple[Run, Array, Array]], first_s: float, last_s: float) -> list[dict[str, Any]]:
    zones, bins = [], min(BINS, max(1, int((last_s - first_s) / 6)))
    for name in dict.fromkeys(zone for run, _, _ in runs for zone in run.zones):
        own = [(run, times_s, peaks[:, run.zones.index(name)]) for run, times_s, peaks in runs if name in run.zones]
        times_s, peaks = (np.concatenate([each[part] for each in own]) for part in (1, 2))
        index = ((times_s.mean(axis=1) - first_s) / max(last_s - first_s, 1) * bins).astype(int).clip(0, bins - 1)
        columns, rules = dict(zip(PEAKS, peaks.T, strict=True)), own[-1][0].about.site.rules(name)
        # What the cameras cover at their best is the measure, as it is for the blind alert.
        needed = np.concatenate([np.full(len(each), run.about.full_coverage[name] - 0.05) for run, each, _ in own])
        short = columns["coverage"] < needed.clip(0.01)
        unknown = (np.bincount(index, short, bins) > 0) | (np.bincount(index, minlength=bins) == 0)
        zone: dict[str, Any] = {
            "name": name,
            "measured": float(np.ptp(times_s, axis=1) @ ~short / np.ptp(times_s, axis=1).sum().clip(1e-9)),
        }
        for column in PEAKS[:-1]:
            known = not np.isnan(columns[column]).all()
            zone[column] = known and (float(np.nanmax(columns[column])), times_s[np.nanargmax(columns[column])].mean())
        for column, rule in (("density_max", rules.density), ("turbulence_max", rules.pressure)):
            highest = np.full(bins, np.nan)
            np.fmax.at(highest, index, columns[column])
            zone[f"{column}_curve"] = _curve(highest, unknown | np.isnan(highest), [rule.warning, rule.critical])
        zones.append(zone)
    return zones


def _curve(values: Array, unknown: Array, limits: list[float]) -> Curve:
    top, width = 1.1 * np.fmax.reduce([*values, 1.1 * limits[1]]), BINS / len(values)
    steps, broken = [], True
    for index, height in enumerate((HEIGHT * (1 - values / top)).tolist()):
        if height == height:
            steps.append(
                f"M{index * width:.1f} {height:.1f}h{width:.1f}"
                if broken
                else f"V{height:.1f}H{(index + 1) * width:.1f}"
            )
        broken = height != height
    edges = np.flatnonzero(np.diff(unknown, prepend=False, append=False)).reshape(-1, 2) * width
    stretches = "".join(f"M{start:.1f} 0H{end:.1f}V{HEIGHT}H{start:.1f}z" for start, end in edges)
    return Curve("".join(steps), stretches, [(limit, round(HEIGHT * (1 - limit / top), 1)) for limit in limits])


def _alert(events: list[EventMessage], last_s: float) -> dict[str, Any]:
    first, end = events[0], next((event for event in events if event.state == "resolved"), None)
    answers = [event for event in events if event.change == "acknowledged"]
    return {
        "kind": first.kind,
        "zone": first.zone,
        "drill": first.drill,
        "level": "critical" if any(event.level == "critical" for event in events) else "warning",
        "began_s": first.t_s,
        "lasted_s": max(0, (end.t_s if end else last_s) - first.t_s),
        "ended": end is not None,
        "text": first.text,
        "response_s": answers[0].t_s - first.t_s if answers else None,
        "escalated": any(event.escalated for event in events),
        "answers": [event.acknowledged for event in answers],
        "shelves": list(dict.fromkeys(event.shelved for event in events if event.shelved)),
    }


def _versions(runs: list[Run], starts_s: list[float]) -> list[dict[str, Any]]:
    """What was in force, each time that it changed. Zones with the same rules share a row."""
    versions: list[dict[str, Any]] = []
    for run, start_s in zip(runs, starts_s, strict=True):
        about = run.about
        if versions and versions[-1]["about"] == about:
            continue
        groups: dict[object, list[str]] = {}
        for zone in about.site.zones:
            groups.setdefault((about.site.rules(zone), bool(about.site.zones[zone].faces)), []).append(zone)
        versions.append({"start_s": start_s, "about": about, "rules": groups})
    return versions


def _chain(folder: Path) -> str:
    try:
        return event_log.verify(folder).summary()
    except InputError as error:
        return f"The event log FAILS its check: {str(error).rpartition(': ')[2]}."


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60} h {minutes % 60} min"
        if minutes >= 60
        else f"{minutes} min {rest} s"
        if minutes
        else f"{rest} s"
    )
