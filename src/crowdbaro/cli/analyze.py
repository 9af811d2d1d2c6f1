"""The command for recordings."""

import logging
import os
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from crowdbaro.cli.console import progress_bar
from crowdbaro.core.errors import InputError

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
    from crowdbaro.store.results import result_files

    config = Site.load(site)
    if trajectories:
        from crowdbaro.pipeline.trajectories import analyse_trajectories
        from crowdbaro.pipeline.trajectory_file import read_trajectories

        tracks = read_trajectories(trajectories, fps, unit)
        ticks, length_s = analyse_trajectories(config, tracks), float(tracks.t_s.max())
    elif fps or unit:
        raise InputError("--fps and --unit go with --trajectories; video is timed by its own timestamps")
    else:
        from crowdbaro.pipeline.setup import build_rig
        from crowdbaro.runtime.recorded import analyse_recordings, longest_s

        rig = build_rig(config, live=False)
        ticks, length_s = analyse_recordings(rig, os.cpu_count() or 1), longest_s(rig)
        log.info("%s", rig.describe())
    first, alerts = next(ticks), set()  # an earlier run's results stay until this one is sure to start
    with result_files(out) as write, progress_bar("Analysing", length_s or None) as show:
        for tick in chain([first], ticks):
            write(tick.readings, tick.events)
            show(tick.t_s)
            for event in tick.events:
                alerts.add(event.id)
                print(f"{tick.t_s:7.1f} s  {event.summary()}")
    print(f"{len(alerts)} alert{'s' * (len(alerts) != 1)} in {tick.t_s - first.t_s:.0f} s. Results are in {out}")
