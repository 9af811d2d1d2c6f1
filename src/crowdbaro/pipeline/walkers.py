"""The motion of people on thin ground.

Optical flow follows the ground between them, and they walk off their places between two counts. So at each count
their heads are looked for in the earlier frame, one by one.
"""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.pipeline.footprint import Footprint

THIN = 1.5  # people/m²
MAX_HEADS = 50
FAINT = 0.01  # people at a place
LEAST_HEAD = 0.25  # people
HEAD_REACH_M = 0.3
MATCH_PX_PER_M = 50
BUST_M = np.array([[-0.13, -0.12], [0.13, 0.3]])  # around a head's middle, in the picture
FASTEST_M_S = 2.4
CLEARLY = 0.6  # of the mismatch that is left if the head has stayed


class Walkers:
    def __init__(self, footprint: Footprint) -> None:
        sight = footprint.sight
        world = sight.camera.locate(footprint.pixels, sight.height_m)
        self._pixels, self._size = footprint.pixels, sight.camera.size
        places, self._urgency = footprint.places, np.ones(len(world), np.float32)
        self._urgency[places.place[places.area >= len(sight.ground.zones)]] = 1000  # a line's flow needs all its heads
        self._scale, self._slant = (
            np.nan_to_num(sight.pixels_per_metre(world), nan=1),
            np.nan_to_num(sight.slant(world)),
        )

    def offsets(self, people: Array, thin: Array, now: Picture, then: Picture, span_s: float, shake: Points) -> Points:
        """For each `thin` place, where its people were, in the camera's pixels. NaN where no head was followed.

        `shake` is the offset that the camera alone would give each of them, and it is taken off.
        """
        offsets, weights = np.full((len(thin), 2), np.nan), people[thin]
        left = np.flatnonzero(weights > FAINT)
        zoom = np.divide(now.shape[::-1], self._size)
        for _ in range(MAX_HEADS):
            if not len(left):
                break
            peak = left[(weights[left] * self._urgency[thin[left]]).argmax()]
            place, pixels = thin[peak], self._pixels[thin[left]]
            near = np.hypot(*(pixels - self._pixels[place]).T) <= HEAD_REACH_M * self._scale[place]
            own, left = left[near], left[~near]
            if weights[own].sum() >= LEAST_HEAD:
                head = weights[own] @ pixels[near] / weights[own].sum()
                reach_m = FASTEST_M_S * min(span_s, 0.5) * np.array([1, min(1, self._slant[place] + 0.15)])
                offsets[own] = (
                    _followed(now, then, head * zoom, shake[peak] * zoom, self._scale[place] * zoom[0], reach_m) / zoom
                )
        return offsets


def _followed(now: Picture, then: Picture, head: Points, shake: Points, scale: float, reach_m: Points) -> Points:
    step = max(1, round(scale / MATCH_PX_PER_M))
    (left, top), (right, bottom) = box = np.rint(head + BUST_M * scale).clip(0, now.shape[::-1]).astype(int)
    reach = np.rint(reach_m * scale / step).astype(int) * step
    (west, north), (east, south) = around = (box + np.rint(shake).astype(int) + [-reach, reach]).clip(
        0, then.shape[::-1]
    )
    bust, earlier = now[top:bottom:step, left:right:step], then[north:south:step, west:east:step]
    if min(bust.shape) < 3 or earlier.shape[0] < bust.shape[0] + 2 or earlier.shape[1] < bust.shape[1] + 2:
        return np.full(2, np.nan)
    mismatch = 1 - cv2.matchTemplate(earlier, bust, cv2.TM_CCOEFF_NORMED)
    best = np.array(cv2.minMaxLoc(mismatch)[2])
    last = np.array(mismatch.shape[::-1]) - 2
    stayed = np.rint((box[0] + shake - around[0]) / step).astype(int).clip(0, last + 1)
    column, row = best = (best if mismatch[*best[::-1]] < CLEARLY * mismatch[*stayed[::-1]] else stayed).clip(1, last)
    before, here, after = np.array([mismatch[row, column - 1 : column + 2], mismatch[row - 1 : row + 2, column]]).T
    between = ((before - after) / (2 * (before - 2 * here + after)).clip(1e-6)).clip(-1, 1)
    return np.asarray(around[0] + (best + between) * step - box[0] - shake)
