"""A video frame, and the seam that frames come through."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from crowdbaro.core.arrays import Picture

CONNECT_S = 8.0  # to the first frame
SILENCE_S = 3.0  # between frames
EARLY_S = 0.015  # a frame this much before it is due will do
SPOILED_FRAMES = 300  # unless a key frame comes first: some cameras send none, and mend the picture as they go
KEY_FRAME_S = 2.3
Planes = tuple[Picture, Picture, Picture]  # Y, then U and V at half its size


@dataclass(frozen=True, eq=False)
class Frame:
    t_s: float  # the stream's own timestamp; NaN if it has none
    size: tuple[int, int]
    fetch: Callable[[], Planes]  # most frames are skipped, so their pixels are fetched only on demand

    @cached_property
    def planes(self) -> Planes:
        return self.fetch()


class Gate:
    """Stands before a decoder. Shut, it passes key frames alone, if they come often enough to keep ground in sight."""

    def __init__(self) -> None:
        self.key_frames_only = self._shut = False
        self._key_s, self.spoiled = math.inf, 0

    def spoil(self) -> None:
        """A frame was damaged, and that smears on through those that follow it. The gap will show in the timestamps."""
        self.spoiled = SPOILED_FRAMES

    def passes(self, key_frame: bool, t_s: float) -> bool:
        self.spoiled = 0 if key_frame else max(0, self.spoiled - 1)
        if key_frame:  # the frames up to the next one all need each other, so it opens and shuts only here
            self._shut, self._key_s = self.key_frames_only and 0 < t_s - self._key_s < KEY_FRAME_S, t_s
        return key_frame or not self._shut


class FrameSource(Protocol):
    gate: Gate

    def frames(self) -> Generator[Frame, None, None]:
        """Connect, and yield frames until the stream ends. Raises SourceError if it can't be read or falls silent."""


class SourceError(Exception):
    """The message is the cause alone, and holds no password."""
