"""Count the people at a camera's places.

The network minds little if heads are larger than it knows, and misses them if they are smaller: children, say, or
anyone under a calibration of the wrong scale. So now and then each strip is counted closer up, and stays so if many
more are found.
"""

import math

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.frame import Frame
from crowdbaro.core.observation import Observation
from crowdbaro.models.counting import tiled
from crowdbaro.models.model import DensityModel
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.health.focus import Focus
from crowdbaro.pipeline.pixels import rgb, scaled
from crowdbaro.pipeline.strips import Strip

CLOSER = 1.5
MAX_STEPS = 2
MAX_ZOOM = 1.25  # enlarging further shows no more
MORE = (1.15, 5)  # times as many people, and this many beyond that
IMPOSSIBLE = 11.0  # people/m²: what a closer look has found is litter or leaves
TRY_EVERY_S = 120.0


class Counter:
    def __init__(self, footprint: Footprint, model: DensityModel) -> None:
        self._footprint, self._model, self._focus = footprint, model, Focus()
        self._steps = [0] * len(footprint.strips)
        self._tried_s, self._tried_people = math.inf, 0.0

    def __call__(self, frame: Frame) -> Array:
        """Raises UnusablePictureError."""
        strips = self._footprint.strips
        pictures = [self._picture(frame, strip, steps) for strip, steps in zip(strips, self._steps, strict=True)]
        self._focus.check([scaled(picture, strip.size) for picture, strip in zip(pictures, strips, strict=True)])
        maps = [self._map(picture, strip) for picture, strip in zip(pictures, strips, strict=True)]
        people = sum(float(blocks @ strip.shares) for blocks, strip in zip(maps, strips, strict=True))
        if not 0 <= frame.t_s - self._tried_s < TRY_EVERY_S or people > 2 * self._tried_people + 10 * MORE[1]:
            for index, strip in enumerate(strips):
                self._steps[index], maps[index] = self._best(frame, strip, self._steps[index], maps[index])
            self._tried_s, self._tried_people = frame.t_s, sum(float(blocks.sum()) for blocks in maps)
        return self._footprint.at_places(maps)

    def _best(self, frame: Frame, strip: Strip, steps: int, blocks: Array) -> tuple[int, Array]:
        """How many steps closer to count a strip, and its map from there."""

        def at(tried: int) -> Array:
            return blocks if tried == steps else self._map(self._picture(frame, strip, tried), strip)

        zoom, best = strip.size[0] / np.ptp(strip.crop[:, 0]), (0, at(0))
        for tried in range(1, MAX_STEPS + 1):
            if zoom * CLOSER**tried > MAX_ZOOM or not best[1] @ strip.shares >= 1:
                break
            more = (closer := at(tried)) @ strip.shares > MORE[0] * (best[1] @ strip.shares) + MORE[1]
            if not more or self._densest(strip, closer) > IMPOSSIBLE:
                break
            best = tried, closer
        return best

    def _densest(self, strip: Strip, blocks: Array) -> float:
        maps = [blocks if each is strip else np.zeros(len(each.pixels)) for each in self._footprint.strips]
        return float(Observation(0, self._footprint.places, self._footprint.at_places(maps), None).fields[0].max())

    def _picture(self, frame: Frame, strip: Strip, steps: int) -> Picture:
        size = self._model.info.input_size(strip.size, CLOSER**steps)
        return rgb(frame, size, strip.crop / self._footprint.sight.camera.size)

    def _map(self, picture: Picture, strip: Strip) -> Array:
        """People in each of the strip's own blocks, whatever size it was counted at."""
        if not np.isfinite(people := tiled(self._model, picture)).all():
            raise UnusablePictureError("the network's output is not a number")
        blocks = cv2.resize(people, [side // strip.stride for side in strip.size], interpolation=cv2.INTER_AREA)
        return np.asarray(blocks.ravel() * (people.size / blocks.size))
