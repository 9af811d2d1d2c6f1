"""One source's last five seconds, and the pressure in them."""

from collections import deque

import numpy as np

from crowdbaro.core.arrays import Grid
from crowdbaro.core.observation import Observation
from crowdbaro.core.pressure import DENSE, MAX_STEP_S, STEP_S, WINDOW_S, pressure, turbulence


class SourceWindow:
    """Variance is taken for each source alone, so that an offset between two cameras can't pass for turbulence."""

    latest: Observation
    density: Grid
    pressure: Grid  # 0 where the crowd is thin, NaN where motion is unknown
    turbulence: Grid

    def __init__(self, first: Observation) -> None:
        self._samples: deque[tuple[float, Grid, Grid]] = deque()
        self.add(first)

    def add(self, observation: Observation) -> None:
        t_s, samples = observation.t_s, self._samples
        self.latest = observation
        self.density, velocity = observation.fields()
        self.pressure, self.turbulence = np.full((2, *self.density.shape), np.nan, np.float32)
        if velocity is None or (samples and not 0 < t_s - samples[-1][0] <= MAX_STEP_S):
            samples.clear()
        if velocity is not None:
            samples.append((t_s, self.density, velocity))
            # The shortest run of samples that spans the window, each standing for one step.
            span_s = WINDOW_S - STEP_S * 1.25
            while len(samples) > 1 and t_s - samples[1][0] >= span_s:
                samples.popleft()
            if t_s - samples[0][0] >= span_s:
                self._measure()

    def _measure(self) -> None:
        times_s, densities, velocities = zip(*self._samples, strict=True)
        candidates = np.flatnonzero(self.density >= DENSE)
        density = np.stack([grid.take(candidates) for grid in densities])
        dense = density.min(axis=0) >= DENSE
        cells, density = candidates[dense], density[:, dense]
        velocity = np.stack([grid.reshape(-1, 2).take(cells, axis=0) for grid in velocities])
        self.pressure[:] = self.turbulence[:] = 0
        self.pressure.put(cells, pressure(density, velocity))
        self.turbulence.put(cells, turbulence(np.array(times_s), density, velocity))
