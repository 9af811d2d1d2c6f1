"""A video frame, and the seam that frames come through."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from crowdbaro.core.arrays import Picture

CONNECT_S = 8.0  # to the first frame
SILENCE_S = 3.0  # between frames
Planes = tuple[Picture, Picture, Picture]  # Y, then U and V at half its size


@dataclass(frozen=True, eq=False)
class Frame:
    t_s: float  # the stream's own timestamp; NaN if it has none
    size: tuple[int, int]
    fetch: Callable[[], Planes]  # most frames are skipped, so their pixels are fetched only on demand

    @cached_property
    def planes(self) -> Planes:
        return self.fetch()


class FrameSource(Protocol):
    def frames(self) -> Generator[Frame, None, None]:
        """Connect, and yield frames until the stream ends. Raises SourceError if it can't be read or falls silent."""


class SourceError(Exception):
    """The message is the cause alone, and holds no password."""
