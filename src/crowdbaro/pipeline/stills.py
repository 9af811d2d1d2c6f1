"""Count picture files, and videos at intervals, with no site and no calibration."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crowdbaro.core.arrays import Picture, Points
from crowdbaro.core.errors import InputError
from crowdbaro.core.frame import SourceError
from crowdbaro.models.counting import density_map, in_parallel
from crowdbaro.models.drawing import drawn
from crowdbaro.models.model import DensityModel
from crowdbaro.models.pictures import PICTURE_SUFFIXES, pictures_in, read_picture

VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".ts", ".mts", ".mpg", ".mpeg", ".wmv", ".flv"}
Still = tuple[Path, float | None, Callable[[], Picture]]


@dataclass(frozen=True, eq=False)
class Counted:
    path: Path
    t_s: float | None  # into a video
    count: float
    points: Points | None
    jpeg: bytes | None


def files_in(paths: Iterable[Path]) -> list[Path]:
    suffixes = PICTURE_SUFFIXES | VIDEO_SUFFIXES
    return [path for given in paths for path in (pictures_in(given, suffixes) if given.is_dir() else [given])]


def count_files(
    model: DensityModel, paths: Iterable[Path], every_s: float = 1, points: bool = False, draw: bool = False
) -> Iterator[Counted | InputError]:
    """A result for each picture and each sampled frame, in order. A broken file gives its error, and the rest go on."""

    def count(still: Still | InputError) -> Counted | InputError:
        if isinstance(still, InputError):
            return still
        path, t_s, read = still
        try:
            people = density_map(model, picture := read())
        except InputError as error:
            return error
        heads = None
        if points:
            from crowdbaro.models.heads import (
                head_points,  # SciPy is slow to import, and a plain count needs none of it
            )

            heads = head_points(people, picture.shape[1::-1])
        return Counted(path, t_s, float(people.sum()), heads, drawn(picture, people, heads) if draw else None)

    return in_parallel(count, (still for path in paths for still in _stills(path, every_s)))


def _stills(path: Path, every_s: float) -> Iterator[Still | InputError]:
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        yield path, None, partial(read_picture, path)
        return
    from crowdbaro.pipeline.ingest import Playhead, sampled  # likewise slow to import
    from crowdbaro.pipeline.pixels import rgb
    from crowdbaro.pipeline.pyav_source import PyAvSource

    playhead = Playhead()
    try:
        for frame in sampled(PyAvSource(str(path.absolute())), every_s):
            yield (
                path,
                playhead.advance(frame.t_s),
                partial(rgb, frame, (frame.size[0] // 2 * 2, frame.size[1] // 2 * 2)),
            )
    except SourceError as error:
        yield InputError(f"{path}: {error}")
