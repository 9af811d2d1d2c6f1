"""Read `id frame x y` rows, as PeTrack writes them or a spreadsheet saves them."""

import gzip
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

import numpy as np

from crowdbaro.config.rows import read_rows
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.errors import InputError

METRES = {"m": 1.0, "cm": 0.01}
COLUMNS = {"id": "id|pid|pers ?id|person", "frame": "frame|fr", "x": "x", "y": "y"}
MAX_SECONDS = 7 * 86_400
FASTEST_CROWD = 6.0  # m/s at the median: any more, and the unit or the frame rate is wrong


@dataclass(frozen=True)
class Trajectories:
    """Rows in order of person, then time."""

    person: Array
    t_s: Array
    world: Points


def read_trajectories(path: Path, fps: float | None = None, unit: str | None = None) -> Trajectories:
    """`fps` and `unit` overrule the file's header."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            header, rows = read_rows(cast(IO[bytes], file), path, COLUMNS)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if fps is None and (stated := re.search(r"frame ?rate\W*(\d+(?:[.,]\d+)?)", header)):
        fps = float(stated[1].replace(",", "."))
    if unit is None and (stated := re.search(r"\bx ?[/\[(_] ?(c?m)\b|\(in (c?m)\)", header)):
        unit = stated[1] or stated[2]
    return checked_trajectories(rows, fps, unit, path)


def checked_trajectories(rows: Array, fps: float | None, unit: str | None, path: object) -> Trajectories:
    """`rows` are of id, frame, x and y."""
    if not len(rows):
        raise InputError(f"{path}: it has no rows of id, frame, x, y")
    if (broken := (rows[:, :2] % 1 != 0).any(axis=1)).any():
        raise InputError(f"{path}: the row {rows[broken.argmax()].tolist()} must start with a whole id and frame")
    if (unknown := ~np.isfinite(rows).all(axis=1)).any():
        raise InputError(f"{path}: the row {rows[unknown.argmax()].tolist()} holds something that is not a number")
    if not fps or not 0 < fps < np.inf:
        raise InputError(f"{path}: no frame rate is given; add a line like '# framerate: 25 fps', or use --fps")
    if unit not in METRES:
        raise InputError(
            f"{path}: no unit is given; add a line like '# id frame x/m y/m', or use --unit m or --unit cm"
        )
    rows = rows[np.lexsort((rows[:, 1], rows[:, 0]))]
    tracks = Trajectories(rows[:, 0], rows[:, 1] / fps, rows[:, 2:] * METRES[unit])
    if (twice := (np.diff(rows[:, :2], axis=0) == 0).all(axis=1)).any():
        person, frame = rows[twice.argmax(), :2]
        raise InputError(f"{path}: person {person:.0f} is in frame {frame:.0f} twice")
    if np.ptp(tracks.t_s) > MAX_SECONDS:
        raise InputError(f"{path}: its frames span more than the limit of seven days; is the frame rate {fps:g}?")
    steps = np.diff(tracks.person) == 0
    speeds = np.linalg.norm(np.diff(tracks.world, axis=0)[steps], axis=1) / np.diff(tracks.t_s)[steps]
    if len(speeds) and (typical := np.median(speeds)) > FASTEST_CROWD:
        raise InputError(
            f"{path}: people would move at {typical:.0f} m/s; is the unit really {unit}, and the frame rate {fps:g}?"
        )
    return tracks
