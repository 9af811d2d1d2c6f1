"""One camera's step: a frame in, an observation in metres out."""

import math

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.frame import Frame, SourceError
from crowdbaro.core.observation import Observation
from crowdbaro.models.model import DensityModel
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.motion import Motion
from crowdbaro.pipeline.picture_health import PictureHealth, UnusablePictureError
from crowdbaro.pipeline.pixels import rgb, scaled

COUNT_EVERY_S = 0.9  # every fifth frame: a dense crowd's density changes slowly
SAME_SHAPE = 0.015  # an encoder may pad 1080 rows to 1088


class CameraStep:
    def __init__(self, footprint: Footprint, model: DensityModel) -> None:
        self.footprint, self._model = footprint, model
        self._motion, self._health = Motion(footprint), PictureHealth()
        self._people: Array = np.empty(0)
        self._counted_s = math.inf

    def __call__(self, frame: Frame) -> Observation:
        self.check_shape(frame)
        luma = scaled(frame.planes[0], self._motion.size)
        self._health.check(frame.t_s, luma)
        if not 0 <= frame.t_s - self._counted_s < COUNT_EVERY_S:
            people = self._model(rgb(frame, self.footprint.network_size)).ravel()
            if not np.isfinite(people).all():
                raise UnusablePictureError("the network's output is not a number")
            self._people, self._counted_s = people, frame.t_s
            self._motion.set_people(people)
        return Observation(frame.t_s, self.footprint.places, self._people, self._motion(frame.t_s, luma))

    def check_shape(self, frame: Frame) -> None:
        """Another size of the same shape is the same view, scaled. Another shape is not."""
        (width, height), (known_width, known_height) = frame.size, self.footprint.camera.size
        if abs(width * known_height / (height * known_width) - 1) > SAME_SHAPE:
            raise SourceError(
                f"its picture is {width}×{height}, which is not the shape of image_size, {known_width}×{known_height}"
            )
