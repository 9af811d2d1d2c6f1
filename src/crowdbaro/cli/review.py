"""Commands that look back at an event: a service's data folder, or what `analyze` wrote."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from crowdbaro.core.events import AlertEvent
    from crowdbaro.store.history import History

Folder = Annotated[Path, Argument(help="A service's data folder, or a folder that `analyze` wrote.")]


def report(
    data_dir: Annotated[Path, Option(help="A service's data folder, or a folder that `analyze` wrote.")],
    out: Annotated[Path, Option(help="The HTML file to write.")],
) -> None:
    """Write the event report: peaks, curves, alerts, blind periods, and what was in force."""
    from crowdbaro.web.report import report_page

    out.write_text(report_page(data_dir), "utf-8")
    print(f"Wrote {out}")


def verify(
    data_dir: Annotated[Path, Option(help="A service's data folder.")],
    known_hash: Annotated[str | None, Option("--hash", help="From an earlier check or report, kept elsewhere.")] = None,
) -> None:
    """Check that no entry of the event log has been edited or removed."""
    from crowdbaro.store import event_log

    print(event_log.verify(data_dir, known_hash).summary())


def tune(
    folder: Folder,
    settings: Annotated[
        list[str] | None, Option("--set", help="A setting for every zone, like pressure.warning=0.03. Repeat it.")
    ] = None,
    site: Annotated[Path | None, Option(help="A site file whose alert settings to try.")] = None,
) -> None:
    """Show which alerts would have fired under other thresholds."""
    from crowdbaro.config.site import Site
    from crowdbaro.pipeline.tuning import replayed
    from crowdbaro.store.history import History
    from crowdbaro.store.past_events import incidents, past_events

    history = History(folder)
    tried = incidents(list(replayed(history, Site.load(site) if site else None, settings or ())))
    fired = [
        each for each in incidents(past_events(folder)) if each[0].kind in ("pressure", "density", "sway", "blind")
    ]
    fired = [each for each in fired if each[-1].t_s >= history.span_s[0] or each[-1].state == "firing"]
    for title, these, others, alone in (
        ("As it happened", fired, tried, "would not fire"),
        ("With these settings", tried, fired, "new"),
    ):
        print(f"{title}: {len(these)} alert{'s' * (len(these) != 1)}")
        spans: dict[tuple[str, str], list[tuple[float, float]]] = {}
        for other in others:
            spans.setdefault((other[0].zone, other[0].kind), []).append(_span_s(other))
        for incident in these:
            first, (start_s, end_s) = incident[0], _span_s(incident)
            shared = any(start <= end_s and start_s <= end for start, end in spans.get((first.zone, first.kind), ()))
            level = "critical" if any(event.level == "critical" for event in incident) else "warning"
            lasted = "to the end" if end_s == float("inf") else f"for {end_s - start_s:.0f} s"
            lasted += "" if shared else f" ({alone})"
            print(f"  {_moment(history, start_s):>10}  {first.zone}: {first.kind} {level}, {lasted}")


def map_(
    folder: Folder,
    out: Annotated[Path, Option(help="A .geojson, with zones, cells and every alert; or a .tif, with the field.")],
    at: Annotated[
        str | None,
        Option(help="Seconds into a recording, or a time like 2027-06-05T21:30. [default: the worst moment]"),
    ] = None,
) -> None:
    """Export the field and the alerts for a GIS."""
    from itertools import chain

    from crowdbaro.cli.console import complain
    from crowdbaro.store import geo
    from crowdbaro.store.history import History
    from crowdbaro.store.past_events import past_events

    if out.suffix.lower() not in (".geojson", ".json", ".tif", ".tiff"):
        raise InputError(f"{out}: the name must end in .geojson or .tif")
    history = History(folder)
    at_s = _seconds(history, at) if at else history.worst_s()
    if at_s > history.span_s[1] + 1 or not (kept := history.map_at(at_s)):
        first, last = (_moment(history, each) for each in history.span_s)
        raise InputError(f"{folder}: nothing was measured at {_moment(history, at_s)}; it runs from {first} to {last}")
    run, at_s, layers = kept
    site = run.about.site
    if out.suffix.lower().startswith(".tif"):
        geo.write_geotiff(out, site, run.grid, layers)
    else:
        zones = geo.zone_features(site, next(run.readings(at_s - 0.01, at_s + 0.01), []))
        alerts = geo.alert_features(site, past_events(folder), history.recording)
        geo.write_geojson(out, chain(zones, geo.cell_features(site, run.grid, layers), alerts))
    if not site.coordinates.on_the_globe:
        complain("the site has no crs or origin, so the file is in its own metres, and not on the globe")
    print(f"Wrote {out}, as at {_moment(history, at_s)}")


def _span_s(incident: "Sequence[AlertEvent]") -> tuple[float, float]:
    return incident[0].t_s, next((event.t_s for event in incident if event.state == "resolved"), float("inf"))


def _moment(history: "History", at_s: float) -> str:
    return (
        f"{at_s:.1f} s" if history.recording else f"{datetime.fromtimestamp(at_s, UTC).astimezone():%Y-%m-%d %H:%M:%S}"
    )


def _seconds(history: "History", text: str) -> float:
    try:
        return float(text) if history.recording else datetime.fromisoformat(text).timestamp()
    except ValueError:
        wanted = "seconds into the recording" if history.recording else "a time like 2027-06-05T21:30"
        raise InputError(f"--at: expected {wanted}, not {text[:40]!r}") from None
