"""When each zone's density will reach its next limit, if it goes on as it has."""

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.recent import Recent

MEMORY_S = 30.0
LEAST_S = 10.0
EVERY_S = 0.9  # density is counted no more often
HORIZON_S = 600.0
CLEAR_RISE = 3.0  # standard errors; its samples aren't independent, so two would be too few


class Forecast:
    def __init__(self, limits: Array) -> None:
        """`limits` is (zones, 2): the warning and the critical density."""
        self._limits, self._recent = limits, Recent(MEMORY_S)
        self._sampled_s = -np.inf
        self._slope = self._error = np.full(len(limits), np.nan)

    def __call__(self, t_s: float, density: Array) -> tuple[Array, Array]:
        """The rise in people/m² a minute, and the seconds to the limit: NaN unless it is clearly on its way."""
        if not 0 <= t_s - self._sampled_s < EVERY_S:
            self._sampled_s = t_s
            self._fit(*self._recent.add(t_s, density))
        warning, critical = self._limits.T
        with np.errstate(divide="ignore", invalid="ignore"):
            left_s = (np.where(density < warning, warning, critical) - density) / self._slope
        coming = (self._slope > CLEAR_RISE * self._error) & (left_s <= HORIZON_S)
        return self._slope * 60 + 0 * density, np.where(density >= critical, 0, np.where(coming, left_s, np.nan))

    def _fit(self, ages_s: Array, densities: Array) -> None:
        known = ~np.isnan(densities)
        samples = known.sum(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            lag = known * (ages_s @ known / samples - ages_s[:, None])
            rise = np.where(known, densities - np.nansum(densities, axis=0) / samples, 0)
            spread = (lag**2).sum(axis=0)
            self._slope = np.where(np.ptp(lag, axis=0) >= LEAST_S, (lag * rise).sum(axis=0) / spread, np.nan)
            self._error = np.sqrt(((rise - lag * self._slope) ** 2).sum(axis=0) / (samples - 2) / spread)
