"""When the network must count again. Density changes only as people move, so a standing crowd can wait."""

import math
from collections.abc import Sequence

import numpy as np

from crowdbaro.core.arrays import Array, Points

SOONEST_S = 0.9
NEAR_A_LIMIT_S = 1.9
LATEST_S = 3.9
NEAR = 0.8  # of a density limit
TRAVEL_M = 0.35  # by the average person
NEW_TEXTURE = 1.2  # more or less of it: people have come or gone, or the picture is failing


class Pace:
    def __init__(self, density_limits: Sequence[float]) -> None:
        self._limits = density_limits
        self._counted_s, self._wait_s, self._stepped_s = math.inf, 0.0, 0.0
        self._travel_m = self._texture = 0.0
        self._hurried = False
        self.sparing = False  # the machine is short of time, so motion alone brings no count forward

    def due(self, t_s: float, texture: float) -> bool:
        moved = self._travel_m >= TRAVEL_M and not self.sparing
        changed = moved or self._hurried or max(texture, self._texture) > NEW_TEXTURE * min(texture, self._texture)
        return not 0 <= t_s - self._counted_s < (SOONEST_S if changed else self._wait_s)

    def counted(self, t_s: float, texture: float, peak_density: float) -> None:
        near = any(NEAR * limit < peak_density <= limit for limit in self._limits)
        self._counted_s, self._wait_s = t_s, NEAR_A_LIMIT_S if near else LATEST_S
        self._travel_m, self._texture, self._hurried = 0.0, texture, False

    def hurry(self) -> None:
        self._hurried = True

    def moved(self, t_s: float, people: Array, velocity: Points | None) -> None:
        step_s, self._stepped_s = t_s - self._stepped_s, t_s
        if velocity is not None:
            self._travel_m += step_s * float(np.nansum(people * np.hypot(*velocity.T))) / max(float(people.sum()), 0.1)
        else:
            self._travel_m = math.inf
