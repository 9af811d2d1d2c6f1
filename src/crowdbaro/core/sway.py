"""How far a dense crowd is carried toward a stage or gate, and back again."""

import numpy as np

from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.field import CrowdField
from crowdbaro.core.ground import Area, Ground
from crowdbaro.core.pressure import DENSE, MAX_STEP_S, WINDOW_S
from crowdbaro.core.recent import Recent

MEMORY_S = 10.0  # a whole swing of the slowest sway


class Sway:
    def __init__(self, ground: Ground, zone: Area, target: Points) -> None:
        offsets = target - ground.grid.node(zone.core)
        self._toward = (offsets / np.linalg.norm(offsets, axis=1, keepdims=True).clip(1e-6)).astype(np.float32)
        self._cells, self._recent = zone.core, Recent(MEMORY_S)

    def __call__(self, t_s: float, field: CrowdField) -> Array:
        """Metres at each of the zone's core cells: the lesser of the longest run forward and the longest run back.

        A queue that stops and goes never runs back, so it has none.
        """
        toward = sum(field.velocity[..., axis].take(self._cells) * self._toward[:, axis] for axis in (0, 1))
        density = field.density.take(self._cells)
        ages_s, speeds = self._recent.add(t_s, np.where(density < DENSE, np.float32(0), toward))
        steps_s = -np.diff(ages_s, prepend=ages_s[0]).clip(-MAX_STEP_S).astype(np.float32)
        travel = (np.where(np.isnan(speeds), 0, speeds) * steps_s[:, None]).cumsum(axis=0)
        forward, back = travel - np.minimum.accumulate(travel), np.maximum.accumulate(travel) - travel
        known = ~np.isnan(speeds[ages_s < WINDOW_S - MAX_STEP_S]).any(axis=0) & (ages_s[0] >= WINDOW_S - MAX_STEP_S)
        return np.where(known, np.minimum(forward.max(axis=0), back.max(axis=0)), np.nan)
