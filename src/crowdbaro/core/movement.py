"""How the people in each area move. Every result has a value for each area, and NaN where it is unknown."""

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.field import CrowdField

SOMEBODY = 0.5  # people
STANDING = 0.05  # m/s: any slower, and a crowd has no direction
WALKING = 0.2  # m/s: any slower is shuffling, or the flow's noise
POINTS = 8  # of the compass
# For each point of the compass, the points that count as the same way.
SAME_WAY = sum(np.roll(np.eye(POINTS), turn, axis=0) for turn in (-1, 0, 1))


class Movement:
    def __init__(self, field: CrowdField) -> None:
        self._field, presence = field, field.presence
        known = np.flatnonzero(~np.isnan(presence.velocity[:, 0]))
        self._area, self._people = presence.area[known], presence.people[known]
        self._x, self._y = presence.velocity.take(known, axis=0).T
        self._speed = np.hypot(self._x, self._y)
        self.count = np.bincount(presence.area, presence.people, len(field.ground.areas)).astype(float)
        moving = self._sums(1)
        self._moving = np.where(moving >= SOMEBODY, moving, np.nan)
        self._mostly_known = self.count - moving <= np.maximum(self.count / 2, SOMEBODY)

    def speed_m_s(self) -> Array:
        return self._sums(self._speed) / self._moving

    def direction_deg(self) -> Array:
        """Of the mean velocity, clockwise from +y."""
        x, y = self._sums(self._x) / self._moving, self._sums(self._y) / self._moving
        return np.where(np.hypot(x, y) >= STANDING, np.degrees(np.arctan2(x, y)).round() % 360, np.nan)

    def counterflow(self) -> Array:
        """The share of people in the lesser of two opposed streams: 0 when all go one way, and at most a half."""
        walking = np.flatnonzero(self._speed >= WALKING)
        point = np.rint(np.arctan2(self._x[walking], self._y[walking]) * POINTS / (2 * np.pi)).astype(int) % POINTS
        rose = np.bincount(self._area[walking] * POINTS + point, self._people[walking], len(self.count) * POINTS)
        # One way is taken narrowly, or two streams that merge at a right angle would count as opposed.
        rose = rose.reshape(-1, POINTS)
        streams = rose @ SAME_WAY
        main = (streams + rose).argmax(axis=1)
        along, against = (streams[np.arange(len(main)), (main + turn) % POINTS] for turn in (0, POINTS // 2))
        return np.asarray(np.minimum(along, against) / self._moving)

    def spread_m_s(self) -> Array:
        """The standard deviation of V across the area, weighted by density."""
        field, cores = self._field, self._field.ground.cores
        x, y = (field.velocity[..., axis].take(cores.cells).astype(float) for axis in (0, 1))
        weight = field.density.take(cores.cells)
        unknown = np.isnan(x + weight)
        x[unknown] = y[unknown] = weight[unknown] = 0
        total = cores.sums(weight).clip(1e-9) + 0 * self._moving
        mean_x, mean_y, squared = (cores.sums(weight * values) / total for values in (x, y, x * x + y * y))
        return np.asarray(np.sqrt((squared - mean_x**2 - mean_y**2).clip(0)))

    def flows_per_s(self) -> Array:
        """(areas, 3): people who walk forward over a line, who walk back, and the net flow of those who shuffle."""
        across = self._field.ground.across[self._area]
        flow = across[:, 0] * self._x + across[:, 1] * self._y
        walking = self._speed >= WALKING
        flows = [self._sums(each) for each in (walking * flow.clip(0), walking * (-flow).clip(0), ~walking * flow)]
        for_all = np.nan_to_num(self.count / self._moving, nan=1)  # those whose motion is unknown go as the others do
        return np.where(self._mostly_known[:, None], np.column_stack(flows) * for_all[:, None], np.nan)

    def _sums(self, values: Array | float) -> Array:
        return np.bincount(self._area, self._people * values, len(self._field.ground.areas)).astype(float)
