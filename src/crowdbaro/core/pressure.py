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
LOCKED = 6.5  # people/m²: nobody chooses their own step
OWN_STEPS = 0.5  # the spread of V that walkers make themselves, over their speed
OWN_STEPS_M_S = 0.15  # and the most that it comes to
JOLT_S = 0.6
WITHIN_A_METRE = (np.hypot(*np.mgrid[-2:3, -2:3]) * CELL_M <= 1).astype(np.uint8)


def kernel_sum(cells: Grid) -> Grid:
    """What lies in the cells, weighted by exp(-d²/R²)/(πR²) around each node, per m²."""
    # Sharing each person among four nodes has already spread them by a sixth of a cell², which is taken off here.
    sigma_cells = np.sqrt((RADIUS_M / CELL_M) ** 2 / 2 - 1 / 6)
    return cv2.GaussianBlur(cells / CELL_M**2, (13, 13), sigma_cells, borderType=cv2.BORDER_CONSTANT)


def pressure(density: Window, velocity: Window) -> Grid:
    """Mean density times the variance of velocity over the window, in 1/s². NaN where unseen."""
    return np.asarray(density.mean(axis=0) * _squared(velocity - velocity.mean(axis=0)).mean(axis=0))


def turbulence(times_s: Array, density: Window, velocity: Window, pace: Grid) -> Grid:
    """The part of pressure that alerts, in 1/s²: what is left once the harmless causes of variance are taken out.

    `pace` is the crowd's `walking_pace`.
    """
    mean_density, mean_velocity = density.mean(axis=0), velocity.mean(axis=0)
    # A crowd that sets off or halts changes its velocity in one direction.
    lag = (times_s - times_s.mean()).astype(np.float32)
    trend = np.multiply.outer(lag, np.tensordot(lag, velocity, 1) / (lag @ lag))
    squared = np.sort(_squared(velocity - mean_velocity - trend), axis=0)
    # One jolt, such as a seam in the video, counts for no more than the strongest moment beside it.
    jolt = round(len(times_s) * JOLT_S / WINDOW_S)
    squared[-1 - jolt :] = squared[-1 - jolt]
    # Walkers rock from foot to foot, in step when they are close, and slow down and speed up as gaps allow.
    own_steps = np.minimum(OWN_STEPS * pace, OWN_STEPS_M_S) ** 2
    variance = squared.mean(axis=0) - own_steps * np.interp(mean_density, [CONTACT, LOCKED], [1, 0])
    # People who aren't yet touching can't pass a push on.
    contact = np.interp(density.min(axis=0), [DENSE, CONTACT], [0.5, 1])
    return np.asarray(contact * mean_density * variance.clip(0))


def walking_pace(shape: tuple[int, ...], cells: Array, velocity: Window) -> Array:
    """At each of `cells`, the fastest mean velocity within a metre: between two opposed lanes V itself is nil."""
    speeds = np.zeros(shape, np.float32)
    speeds.put(cells, np.nan_to_num(np.sqrt(_squared(velocity.mean(axis=0)))))
    return np.asarray(cv2.dilate(speeds, WITHIN_A_METRE).take(cells))


def _squared(vectors: Array) -> Array:
    return np.asarray(vectors[..., 0] ** 2 + vectors[..., 1] ** 2)
