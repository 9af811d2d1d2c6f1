"""One source's last five seconds, and the pressure in them."""

from collections import deque

import numpy as np

from crowdbaro.core.arrays import Grid
from crowdbaro.core.observation import Observation
from crowdbaro.core.pressure import DENSE, MAX_STEP_S, STEP_S, WINDOW_S, pressure, turbulence, walking_pace

SPAN_S = WINDOW_S - STEP_S * 1.25  # from first to last of the samples that fill a window, each standing for one step


class SourceWindow:
    """Variance is taken for each source alone, so that an offset between two cameras can't pass for turbulence."""

    latest: Observation
    pressure: Grid  # 0 where the crowd is thin, NaN where motion is unknown
    turbulence: Grid

    def __init__(self, first: Observation) -> None:
        self._samples: deque[tuple[float, Grid, Grid, Grid]] = deque()
        self.add(first)

    def add(self, observation: Observation) -> None:
        t_s, samples, (density, velocity) = observation.t_s, self._samples, observation.fields
        self.latest = observation
        if velocity is None or (samples and not 0 < t_s - samples[-1][0] <= MAX_STEP_S):
            samples.clear()
        if velocity is not None:
            samples.append((t_s, observation.places.view.measured, density, velocity))
            while len(samples) > 1 and t_s - samples[1][0] >= SPAN_S:
                samples.popleft()
        full = bool(samples) and t_s - samples[0][0] >= SPAN_S
        self.pressure, self.turbulence = np.full((2, *density.shape), 0 if full else np.nan, np.float32)
        if full:
            self._measure()

    def _measure(self) -> None:
        times_s, masks, densities, velocities = zip(*self._samples, strict=True)
        if len(cells := np.flatnonzero(np.minimum(densities[0], densities[-1]) >= DENSE)):
            density = np.array([grid.take(cells) for grid in densities])
            dense = density.min(axis=0) >= DENSE
            cells, density = cells[dense], density[:, dense]
            velocity = np.array([grid.reshape(-1, 2).take(cells, axis=0) for grid in velocities])
            self.pressure.put(cells, pressure(density, velocity))
            pace = walking_pace(self.pressure.shape, cells, velocity)
            self.turbulence.put(cells, turbulence(np.array(times_s), density, velocity, pace))
        # Ground that was hidden for a part of the window only looked thin.
        for measured in {id(mask): mask for mask in masks if mask is not masks[-1]}.values():
            self.pressure[~measured] = self.turbulence[~measured] = np.nan
