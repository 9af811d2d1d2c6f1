"""Choose how a site's cameras are read, and which of their frames are analysed."""

import math
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from pathlib import Path

from crowdbaro.config.site import Site
from crowdbaro.config.sources import source_kind
from crowdbaro.core.arrays import Picture
from crowdbaro.core.frame import EARLY_S, Frame, FrameSource, SourceError
from crowdbaro.core.pressure import STEP_S
from crowdbaro.models import nvidia
from crowdbaro.pipeline.pixels import rgb
from crowdbaro.pipeline.pyav_source import PyAvSource

PYAV = "PyAV"
MAX_UNTIMED_FRAMES = 50
LONGEST_GAP_S = 3600  # a longer one in a recording is a clock being set, not time passing


def open_sources(site: Site, live: bool = True) -> tuple[str, dict[str, FrameSource]]:
    """The name of the library that reads the cameras, and a source for each."""
    library, opener = _library(site, live)
    return library, {name: opener(_checked_source(site, name, library == PYAV, live)) for name in site.cameras}


def first_picture(site: Site, camera: str) -> Picture:
    """RGB. Raises SourceError, or InputError for a source that can't be right."""
    library, opener = _library(site, live=True)
    return first_picture_of(opener(_checked_source(site, camera, library == PYAV, live=True)))


def first_picture_of(source: FrameSource) -> Picture:
    with closing(source.frames()) as frames:
        for frame in frames:
            return rgb(frame, (frame.size[0] // 2 * 2, frame.size[1] // 2 * 2))
    raise SourceError("it gave no frame")


def _checked_source(site: Site, camera: str, pyav: bool, live: bool) -> str:
    source, place = site.source(camera), f"cameras.{camera}.source"
    kind = source_kind(source)
    if kind == "pipeline" and pyav:
        raise site.error(place, "a GStreamer pipeline needs GStreamer and the gstreamer extra")
    if kind in ("url", "device") and not live:
        raise site.error(place, "`analyze` takes recordings; use `run` for a live source")
    # Motion JPEG over HTTP, for one, has no timestamps, and FFmpeg would make them up.
    if kind == "url" and not source.lower().startswith(("rtsp://", "rtsps://")):
        raise site.error(place, "a URL must be rtsp:// or rtsps://; for others, give a path or a GStreamer pipeline")
    if kind == "file" and not Path(source).is_file():
        raise site.error(place, f"there is no file {source}")
    return source


def _library(site: Site, live: bool) -> tuple[str, Callable[[str], FrameSource]]:
    # PyAV can be told which work to spare, so without a GPU to decode on it reads files for less.
    all_files = all(source_kind(camera.source) == "file" for camera in site.cameras.values())
    if site.ingest == "gstreamer" or (site.ingest == "auto" and (not all_files or nvidia.gpu())):
        try:
            from crowdbaro.pipeline.gstreamer_source import VERSION, GStreamerSource
        except (ImportError, ValueError) as error:
            if site.ingest == "gstreamer":
                raise site.error(
                    "ingest", f"GStreamer can't be used ({error}); install it and the gstreamer extra"
                ) from None
        else:
            return VERSION, partial(GStreamerSource, live=live)
    return PYAV, partial(PyAvSource, sparing=True)


def sampled(source: FrameSource, step_s: float = STEP_S) -> Generator[Frame, None, None]:
    """A source's frames at the analysis rate, by their own timestamps."""
    due_s = last_s = -math.inf
    untimed = 0
    with closing(source.frames()) as frames:
        for frame in frames:
            untimed = untimed + 1 if math.isnan(frame.t_s) else 0
            if untimed > MAX_UNTIMED_FRAMES:
                raise SourceError("its frames have no timestamps, so motion can't be timed")
            # A small step back is frames out of order; a larger one is the stream starting again.
            if frame.t_s >= due_s - EARLY_S or frame.t_s < last_s - STEP_S:
                on_time = 0 <= frame.t_s - due_s + EARLY_S < step_s
                due_s, last_s = (due_s if on_time else frame.t_s) + step_s, frame.t_s
                yield frame
    if last_s == -math.inf:
        raise SourceError("it gave no frame with a timestamp")


class Playhead:
    """Seconds into a recording, which go on rising where its timestamps start again or leap."""

    def __init__(self) -> None:
        self._position_s = -STEP_S
        self._stamp_s = math.inf

    def advance(self, stamp_s: float) -> float:
        step_s, self._stamp_s = stamp_s - self._stamp_s, stamp_s
        self._position_s += step_s if 0 < step_s <= LONGEST_GAP_S else STEP_S
        return self._position_s

    @property
    def end_s(self) -> float:
        return self._position_s + STEP_S
