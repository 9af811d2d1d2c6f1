"""Crowd pressure (Helbing, Johansson and Al-Abideen, 2007), as docs/pressure.md defines it."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Grid, Window
from crowdbaro.core.grid import CELL_M

RADIUS_M = 1.0
STEP_S = 0.2
MAX_STEP_S = 0.75  # a longer gap could hide a whole surge, so the window starts again
VELOCITY_SPAN_S = 0.4
WINDOW_S = 5.0
DENSE = 3.0  # people/m²: thinner ground has no pressure
CONTACT = 4.0  # people/m²: bodies begin to touch


def kernel_sum(cells: Grid) -> Grid:
    """What lies in the cells, weighted by exp(-d²/R²)/(πR²) around each node, per m²."""
    # Sharing each person among four nodes has already spread them by a sixth of a cell², which is taken off here.
    sigma_cells = np.sqrt((RADIUS_M / CELL_M) ** 2 / 2 - 1 / 6)
    return cv2.GaussianBlur(cells / CELL_M**2, (13, 13), sigma_cells, borderType=cv2.BORDER_CONSTANT)


def pressure(density: Window, velocity: Window) -> Grid:
    """Mean density times the variance of velocity over the window, in 1/s². NaN where unseen."""
    return np.asarray(density.mean(axis=0) * velocity.var(axis=0).sum(axis=-1))


def without_trend(times_s: Array, velocity: Window) -> Window:
    """Velocity less its straight-line change over the window."""
    lag = times_s - times_s.mean()
    return np.asarray(velocity - np.multiply.outer(lag, np.tensordot(lag, velocity, 1) / (lag @ lag)))


def turbulence(times_s: Array, density: Window, velocity: Window) -> Grid:
    """The part of pressure that alerts, in 1/s².

    A crowd that sets off or halts changes its velocity in one direction, so that trend is left out. And people who
    aren't yet touching change their pace by choice, so below CONTACT it counts for less: by half at DENSE.
    """
    contact = np.interp(density.min(axis=0), [DENSE, CONTACT], [0.5, 1])
    return np.asarray(contact * pressure(density, without_trend(times_s, velocity)))
