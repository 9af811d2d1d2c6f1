"""Frames through PyAV, which needs nothing from the system."""

import sys
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import cast

import av
import numpy as np

from crowdbaro.config.sources import source_kind
from crowdbaro.core.frame import CONNECT_S, EARLY_S, SILENCE_S, SPOILED_FRAMES, Frame, Gate, Planes, SourceError
from crowdbaro.core.pressure import STEP_S

# Finding a stream's frame rate would hold its first seconds back, and timestamps make it needless.
LIVE_OPTIONS = {"rtsp_transport": "tcp", "fpsprobesize": "0", "analyzeduration": "500000"}
MAX_PIXELS = 70_000_000  # of a frame or a plan
SHRUNK_ROWS = 1000
PLAIN_FORMATS = {"mov": ".mp4", "matroska": ".mkv", "avi": ".avi", "mpegts": ".ts"}


class PyAvSource:
    def __init__(self, source: str, sparing: bool = False) -> None:
        """A `sparing` source does no decoding that analysis has no use for."""
        self._source, self._kind, self.gate = source, source_kind(source), Gate()
        self._sparing = sparing

    def frames(self) -> Generator[Frame, None, None]:
        live = self._kind != "file"
        try:
            with av.open(
                self._source,
                format="v4l2" if self._kind == "device" and sys.platform == "linux" else None,
                options=LIVE_OPTIONS if live else {},
                timeout=(CONNECT_S, SILENCE_S) if live else None,
            ) as container:
                if not container.streams.video:
                    raise SourceError("it holds no video")
                stream = container.streams.video[0]
                stream.thread_count = 1  # cameras already run side by side, and each further thread delays a frame
                stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
                # Smoothing block edges is a quarter of the work, and shrinking a picture this large smooths them too.
                if self._sparing and stream.codec_context.name == "h264" and stream.height >= SHRUNK_ROWS:
                    stream.codec_context.options["skip_loop_filter"] = "nokey"
                tick_s, first_s, spoiled = float(stream.time_base or 0), None, 0
                for packet in container.demux(stream):
                    if packet.size and packet.pts is not None:
                        t_s = packet.pts * tick_s
                        if not self.gate.passes(packet.is_keyframe, t_s):
                            continue
                        first_s = t_s if first_s is None else first_s
                        wanted = not self._sparing or _may_be_analysed(t_s - first_s, (packet.duration or 0) * tick_s)
                        stream.codec_context.skip_frame = "DEFAULT" if wanted else "NONREF"
                    try:
                        decoded = packet.decode()
                    except av.InvalidDataError:
                        decoded, spoiled = [], SPOILED_FRAMES
                    # A damaged frame comes out some packets after it went in, so the gate can't tell which follow it.
                    for frame in (each for each in decoded if isinstance(each, av.VideoFrame)):
                        spoiled = SPOILED_FRAMES if frame.is_corrupt else 0 if frame.key_frame else max(0, spoiled - 1)
                        if not spoiled:
                            yield _timed(frame)
        except av.ExitError:
            raise SourceError("it stopped answering") from None
        except av.FFmpegError as error:
            raise SourceError(error.strerror) from None


def duration_s(path: str) -> float | None:
    """How long a file plays, if it says."""
    try:
        with av.open(path) as container:
            return container.duration / av.time_base if container.duration else None
    except av.FFmpegError:
        return None


def video_suffix(path: Path) -> str | None:
    """The suffix that suits a plain video file. None for anything else, such as a playlist that names other files."""
    try:
        with av.open(str(path), options={"format_whitelist": ",".join(PLAIN_FORMATS)}) as container:
            return PLAIN_FORMATS[container.format.name.split(",")[0]]
    except av.FFmpegError:
        return None


def _may_be_analysed(since_first_s: float, lasts_s: float) -> bool:
    """Whether it is the first frame of an analysis step. If it doesn't say how long it lasts, it may be."""
    return not lasts_s or (since_first_s + EARLY_S) % STEP_S < lasts_s * 1.1


def _timed(frame: av.VideoFrame) -> Frame:
    t_s = np.nan if frame.pts is None else frame.time
    size = (frame.height, frame.width) if _quarter_turns(frame) % 2 else (frame.width, frame.height)
    return Frame(t_s, size, partial(_planes, frame))


def _quarter_turns(frame: av.VideoFrame) -> int:
    """Anticlockwise, to stand the picture upright as a player would."""
    return round(frame.rotation / 90) % 4


def _planes(frame: av.VideoFrame) -> Planes:
    turns = _quarter_turns(frame)
    if frame.format.name not in ("yuv420p", "yuvj420p"):
        frame = frame.reformat(format="yuv420p")
    y, u, v = (
        np.ndarray((plane.height, plane.width), np.uint8, memoryview(cast(bytes, plane)), strides=(plane.line_size, 1))
        for plane in frame.planes
    )
    return np.rot90(y, turns), np.rot90(u, turns), np.rot90(v, turns)
