"""A frozen picture, as against a still crowd.

A frozen picture that is encoded again still changes a little, at key frames. A live one of a still scene may change
only at key frames, but then all over, with fresh sensor noise.
"""

import math
from collections import deque

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.pipeline.health import UnusablePictureError

CAPTION = 0.12  # of the height, at the top and the bottom, where a clock may tick on
TRICKLE, FRESH_NOISE = 0.001, 0.25  # shares of the pixels that differ at all from one frame to the next
LIVELY = 0.02  # the share that differ by more than an encoder's rounding
STOPPED = 0.03  # of a lively picture's usual share
MOVED = 12  # grey levels
HALTED_FRAMES = 8
LIFELESS_S = 5.0  # longer than the usual key frame interval
LIFELESS_EMPTY_S = 15.0  # an encoder may stretch that interval over an empty scene
FEW = 3  # people


class Freeze:
    def __init__(self, masked: Array) -> None:
        self._watched = (~masked).astype(np.uint8)
        self._watched[: round(CAPTION * len(masked))] = self._watched[-round(CAPTION * len(masked)) :] = 0
        self._previous: Picture | None = None
        self._pixels, self._usual, self._last = max(1, int(self._watched.sum())), 0.0, (0.0, 0.0)
        self._stopped: deque[bool] = deque(maxlen=HALTED_FRAMES)
        self._alive_s = math.inf

    def repeats(self, t_s: float, luma: Picture, people: float) -> bool:
        """Whether a lively picture is, this once, the same as the last. Raises if that has gone on."""
        previous, self._previous = self._previous, luma
        change = cv2.multiply(cv2.absdiff(luma, luma if previous is None else previous), self._watched)
        share, stir = (np.count_nonzero(change > levels) / self._pixels for levels in (0, 1))
        # Whatever lasts is life too, but one small change alone is an encoder at work.
        (lasting, lasting_stir), self._last = np.minimum((share, stir), self._last), (share, stir)
        if t_s < self._alive_s or share > FRESH_NOISE or (lasting > 0 and change.max() > MOVED) or lasting > TRICKLE:
            self._alive_s = t_s
        # People don't all stop dead at once.
        stopped = bool(people >= FEW and self._usual > LIVELY and stir < STOPPED * self._usual)
        self._stopped.append(stopped)
        if not any(self._stopped) or lasting_stir > LIVELY:
            self._usual += 0.3 * (lasting_stir - self._usual)
        halted = sum(self._stopped) >= HALTED_FRAMES - 2
        if halted or t_s - self._alive_s > (LIFELESS_S if people >= FEW else LIFELESS_EMPTY_S):
            raise UnusablePictureError("the picture is frozen")
        return stopped
