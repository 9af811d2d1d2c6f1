"""Pictures, arrays, trajectories and recordings."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from crowdbaro.config.site import Site
from crowdbaro.core import pressure as definition
from crowdbaro.core.arrays import Array, Grid, Picture
from crowdbaro.core.errors import InputError
from crowdbaro.core.events import AlertEvent
from crowdbaro.core.readings import LineReading, ZoneReading
from crowdbaro.models.counting import density_map
from crowdbaro.models.loading import load_model
from crowdbaro.models.model import DensityModel
from crowdbaro.models.pictures import read_picture

File = str | os.PathLike[str]
_loaded = cache(load_model)


@dataclass(frozen=True, eq=False)
class Count:
    people: float
    blocks: Array  # people in each block of the picture, in rows from the top


@dataclass(frozen=True)
class Result:
    """The site at one moment."""

    t_s: float
    readings: list[ZoneReading]
    lines: list[LineReading]
    events: list[AlertEvent]


class TrajectoryTable(Protocol):
    """What PedPy's TrajectoryData has."""

    @property
    def data(self) -> Any:
        """Columns by name: id, frame, and x and y in metres."""

    @property
    def frame_rate(self) -> float: ...


def count(image: File | Picture, model: str | DensityModel = "csrnet-lite") -> Count:
    """`image` is a file, or RGB bytes of the shape (rows, columns, 3). A model that is named is loaded once."""
    picture = read_picture(Path(image)) if isinstance(image, str | os.PathLike) else np.asarray(image)
    if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
        raise InputError(f"a picture is uint8 of the shape (rows, columns, 3), not {picture.dtype} of {picture.shape}")
    blocks = density_map(_loaded(model) if isinstance(model, str) else model, np.ascontiguousarray(picture))
    return Count(float(blocks.sum()), blocks)


def pressure(density: ArrayLike, velocity: ArrayLike) -> Grid:
    """Mean density times the variance of velocity, in 1/s², at each place. NaN where either ever is.

    `density` is (moments, ...) in people/m², and `velocity` is (moments, ..., 2) in m/s.
    """
    people, speeds = np.asarray(density, float), np.asarray(velocity, float)
    if speeds.shape != (*people.shape, 2) or people.shape[:1] < (2,):
        expected = "expected (moments, ...) and (moments, ..., 2) with two moments or more"
        raise InputError(f"{expected}, not {people.shape} and {speeds.shape}")
    return definition.pressure(people, speeds)


def analyze(
    site: File | Site, trajectories: File | TrajectoryTable | None = None, model: DensityModel | None = None
) -> Iterator[Result]:
    """Five results for each second of a site's recordings, or of `trajectories`, as the command gives them."""
    # These are slow to import, and counting needs none of them.
    from crowdbaro.pipeline.trajectories import analyse_trajectories
    from crowdbaro.pipeline.trajectory_file import checked_trajectories, read_trajectories

    config = site_of(site)
    if trajectories is None:
        from crowdbaro.pipeline.monitor import Monitor
        from crowdbaro.pipeline.setup import build_rig
        from crowdbaro.runtime.recorded import analyse_recordings

        rig = build_rig(config, live=False, model_for=(lambda _: model) if model else None)
        ticks = analyse_recordings(rig, Monitor(config, rig.views), os.cpu_count() or 1)
    elif isinstance(trajectories, str | os.PathLike):
        _, ticks = analyse_trajectories(config, read_trajectories(Path(trajectories)))
    else:
        rows = np.column_stack([np.asarray(trajectories.data[name], float) for name in ("id", "frame", "x", "y")])
        _, ticks = analyse_trajectories(
            config, checked_trajectories(rows, trajectories.frame_rate, "m", "trajectories")
        )
    return (Result(round(tick.t_s, 2), tick.readings, tick.lines, tick.events) for tick in ticks)


def site_of(site: File | Site) -> Site:
    return site if isinstance(site, Site) else Site.load(Path(site))
