"""One camera's step: a frame in, an observation in metres out."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crowdbaro.calibration.camera import other_shape
from crowdbaro.core.arrays import Array
from crowdbaro.core.frame import Frame, SourceError
from crowdbaro.core.observation import Observation
from crowdbaro.core.pressure import MAX_STEP_S
from crowdbaro.models.model import DensityModel
from crowdbaro.pipeline.counter import Counter
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.health.aim import Aim
from crowdbaro.pipeline.health.cover import Cover
from crowdbaro.pipeline.health.freeze import Freeze
from crowdbaro.pipeline.motion import Motion
from crowdbaro.pipeline.pace import SOONEST_S, Pace
from crowdbaro.pipeline.pixels import rgb, scaled

LOOK_AROUND_S = 11.0
LOOK_AROUND_PIXELS = 200_000


class CameraStep:
    def __init__(self, footprint: Footprint, model: DensityModel, density_limits: Sequence[float] = ()) -> None:
        self.footprint, self._model, self.pace = footprint, model, Pace(density_limits)
        self._counter, self._motion = Counter(footprint, model), Motion(footprint)
        self.aim, self._cover = Aim(footprint), Cover(footprint)
        self._freeze = Freeze(footprint.sight.mask(self._motion.size))
        self._places, self._hidden = footprint.places, np.zeros(0, bool)
        self._shown: Array = np.ones(len(footprint.pixels), bool)
        self._people: Array = np.zeros(len(footprint.pixels), np.float32)
        self._fault: tuple[float, UnusablePictureError] | None = None  # of the last count
        self._looked_around_s = self._last_s = math.inf

    def __call__(self, frame: Frame) -> Observation:
        """Raises UnusablePictureError, or SourceError for a picture of another shape."""
        check_shape(frame, self.footprint.sight.camera.size)
        t_s, luma, counted = frame.t_s, scaled(frame.planes[0], self._motion.size), float(self._people.sum())
        step_s, self._last_s = t_s - self._last_s, t_s
        lit = self._motion.evenly_lit(luma)
        hidden = self._cover.hidden(t_s, luma, lit)
        repeats = self._freeze.repeats(t_s, luma, counted)
        if self.aim.jolted(frame, lit, counted) | self._hide(hidden):
            self.pace.hurry()
        if self.pace.due(t_s, self._cover.texture):
            self._count(frame)
        in_place = self.aim.check(frame, float(self._people.sum()))
        velocity = self._motion(frame, lit)
        self.pace.moved(t_s, self._people, velocity)
        remark = None
        if repeats or not in_place:
            velocity, remark = None, "it repeats frames" if repeats else "it may have been moved"
        elif step_s > MAX_STEP_S:
            remark = "its frames are too far apart for pressure, so it gives density alone"
        elif self._places is not self.footprint.places:
            remark = "a part of the picture is dark, dazzled or covered"
        return Observation(t_s, self._places, self._people * self._shown, velocity, remark)

    def _hide(self, hidden: Array) -> bool:
        """Take hidden tiles' ground out of the view, and say whether that has changed."""
        if np.array_equal(hidden, self._hidden):
            return False
        whole, cells, self._hidden = self.footprint.places, hidden[self._cover.of_cells], hidden
        self._places = replace(whole, view=whole.view.without(cells)) if cells[whole.view.measured].any() else whole
        self._shown = ~(cells & (self._places is not whole)).take(self.footprint.cells)
        return True

    def _count(self, frame: Frame) -> None:
        if self._fault and 0 <= frame.t_s - self._fault[0] < SOONEST_S:
            raise UnusablePictureError(*self._fault[1].args)
        try:
            people = self._counter(frame)
        except UnusablePictureError as error:
            self._fault = frame.t_s, UnusablePictureError(*error.args)
            self.pace.hurry()
            raise
        self._people, self._fault = people, None
        density, _ = Observation(frame.t_s, self._places, people * self._shown, None).fields
        self.pace.counted(frame.t_s, self._cover.texture, float(density.max()))
        size, looking_around = (
            self.footprint.sight.camera.size,
            not 0 <= frame.t_s - self._looked_around_s < LOOK_AROUND_S,
        )
        if looking_around:  # a coarse count of the whole picture tells scenery from the crowds beyond the zones
            size = self._model.info.input_size(size, min(1, math.sqrt(LOOK_AROUND_PIXELS / math.prod(size))))
            self._motion.set_beyond(np.nan_to_num(self._model(rgb(frame, size))))
        self._motion.set_people(people, density.take(self.footprint.cells))
        if looking_around:
            self._looked_around_s = frame.t_s
            self.aim.look_around(frame, self._motion.scenery)


def check_shape(frame: Frame, image_size: tuple[int, int]) -> None:
    if shape := other_shape(frame.size, image_size):
        raise SourceError(f"its picture is {shape}")
