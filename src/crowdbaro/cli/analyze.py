"""The command for recordings."""

import logging
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from crowdbaro.cli.console import progress_bar
from crowdbaro.core.errors import InputError

if TYPE_CHECKING:
    from crowdbaro.core.tick import Tick

log = logging.getLogger(__name__)


def analyze(
    site: Annotated[Path, Argument(help="The site file.")],
    out: Annotated[Path, Option(help="The folder for readings.csv and alerts.jsonl.")],
    trajectories: Annotated[Path | None, Option(help="Use these `id frame x y` rows in place of the cameras.")] = None,
    fps: Annotated[
        float | None, Option(min=0.001, help="The trajectories' frame rate, in place of their header's.")
    ] = None,
    unit: Annotated[Literal["m", "cm"] | None, Option(help="Their unit, in place of their header's.")] = None,
) -> None:
    """Measure recorded video or trajectories, as fast as possible."""
    from crowdbaro.config.site import Site
    from crowdbaro.store.history import About
    from crowdbaro.store.results import write_results

    config = Site.load(site)
    if trajectories:
        from crowdbaro.pipeline.trajectories import analyse_trajectories
        from crowdbaro.pipeline.trajectory_file import read_trajectories

        tracks = read_trajectories(trajectories, fps, unit)
        monitor, ticks = analyse_trajectories(config, tracks)
        length_s, software = float(tracks.t_s.max()), f"Trajectories from {trajectories.name}"
        cameras: dict[str, str] = {}
    elif fps or unit:
        raise InputError("--fps and --unit go with --trajectories; video is timed by its own timestamps")
    else:
        from crowdbaro.pipeline.monitor import Monitor
        from crowdbaro.pipeline.setup import build_rig
        from crowdbaro.runtime.recorded import analyse_recordings, longest_s

        rig = build_rig(config, live=False)
        monitor, length_s, software = Monitor(config, rig.views), longest_s(rig), rig.describe()
        ticks = analyse_recordings(rig, monitor, os.cpu_count() or 1)
        cameras = rig.calibrations()
        log.info("%s", software)
    first = next(ticks)  # an earlier run's results stay until this one is sure to start
    about = About(config, monitor.full_coverage, software, True, cameras)
    write_results(out, about, monitor.ground.grid, _announced(chain([first], ticks), length_s))
    print(f"Results are in {out}")


def _announced(ticks: "Iterable[Tick]", length_s: float) -> "Iterator[Tick]":
    alerts, first_s = set(), None
    with progress_bar("Analysing", length_s or None) as show:
        for tick in ticks:
            first_s = tick.t_s if first_s is None else first_s
            yield tick
            show(tick.t_s)
            for event in tick.events:
                alerts.add(event.id)
                print(f"{tick.t_s:7.1f} s  {event.summary()}")
    print(f"{len(alerts)} alert{'s' * (len(alerts) != 1)} in {tick.t_s - (first_s or 0):.0f} s.", end=" ")
