"""The colours of a field. Ground below its warning level is a quiet grey-blue; only trouble has a strong colour."""

import numpy as np

from crowdbaro.core.arrays import Array, Grid

# Severity, then blue, green, red and opacity. The page's legend shows the same.
STOPS = np.array(
    [
        (0, 190, 165, 140, 0),
        (0.08, 190, 165, 140, 50),
        (0.99, 240, 222, 205, 190),
        (1, 30, 176, 242, 215),
        (1.99, 20, 125, 242, 225),
        (2, 45, 45, 225, 235),
        (3, 90, 20, 255, 245),
    ]
)
STEPS = 80  # to each level
COLOURS = np.array([np.interp(np.arange(3 * STEPS + 1) / STEPS, STOPS[:, 0], each) for each in STOPS.T[1:]], np.uint8).T


def severity(values: Grid, warning: Grid | float, critical: Grid | float) -> Grid:
    """1 at the warning level and 2 at the critical one."""
    above = 1 + (values - warning) / np.maximum(critical - warning, 1e-3 * warning)
    return np.where(values > warning, above, values / warning * 0.99)


def tint(severities: Grid) -> Array:
    """Blue, green, red and opacity. Unknown is clear, and the caller must mark it."""
    return np.asarray(COLOURS[(np.nan_to_num(severities).clip(0, 3) * STEPS).astype(np.uint8)])
