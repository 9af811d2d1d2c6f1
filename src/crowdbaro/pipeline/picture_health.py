"""Notice a picture that shows nothing, since the network would count it as empty ground."""

import math

import cv2
import numpy as np

from crowdbaro.core.arrays import Picture

LEAST_CONTRAST = 6  # grey levels, leaving out the darkest and brightest 4%, where a clock or a caption may be
FROZEN_S = 5.0  # longer than the usual key frame interval, between which an encoder may repeat a still scene


class UnusablePictureError(Exception):
    """Frames arrive, and nothing can be measured in them. The message says why."""


class PictureHealth:
    def __init__(self) -> None:
        self._previous: Picture = np.empty(0)
        self._changed_s = math.inf

    def check(self, t_s: float, luma: Picture) -> None:
        if t_s < self._changed_s or not np.array_equal(luma, self._previous):
            self._previous, self._changed_s = luma, t_s
        darkest, brightest = np.percentile(cv2.resize(luma, (48, 32), interpolation=cv2.INTER_AREA), [4, 96])
        if brightest - darkest < LEAST_CONTRAST:
            raise UnusablePictureError("the picture is blank: dark, dazzled or covered")
        if t_s - self._changed_s > FROZEN_S:
            raise UnusablePictureError("the picture is frozen")
