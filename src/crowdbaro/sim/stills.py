"""Drawn crowds with exact labels, from every angle down to straight above, for training."""

import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.arrays import Picture, Points
from crowdbaro.sim import scenery
from crowdbaro.sim.figures import OVERSAMPLE, Figures, spaced_points

REACH_M = 45
PATCH_CELLS = 256


def drawn_crowd(rng: np.random.Generator, size: tuple[int, int]) -> tuple[Picture, Points]:
    """A picture, and the pixel of each head in it."""
    tilt_deg, fov_deg = min(rng.uniform(25, 100), 90), rng.uniform(35, 70)
    distance_m = size[0] / 2 / np.tan(np.radians(fov_deg / 2)) / np.exp(rng.uniform(np.log(35), np.log(110)))
    back, up = distance_m * np.cos(np.radians(tilt_deg)), distance_m * np.sin(np.radians(tilt_deg))
    camera = Camera.looking((0, -back, 1.7 + up), 0, tilt_deg, fov_deg, size)

    corners = camera.locate(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * size, 1.7)
    corners = np.nan_to_num(corners, nan=REACH_M).clip(-REACH_M, REACH_M)
    low, high = corners.min(axis=0) - 2, corners.max(axis=0) + 2
    places = spaced_points(rng, low, high, rng.uniform(0.7, 2.7) ** 2)
    patches = scenery.clouds(rng, (PATCH_CELLS, PATCH_CELLS), 0.5)
    column, row = ((places - low) / (high - low) * PATCH_CELLS).astype(int).clip(0, PATCH_CELLS - 1).T
    places = places[
        (patches[row, column] - patches.mean() + rng.uniform(-0.5, 1.5)) * 2 + 0.03 > rng.random(len(places))
    ]

    figures = Figures.random(
        rng, len(places), rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 2), rng.choice([0.05, 0.1, 0.3, 1])
    )
    backdrop = scenery.ground(rng, (size[0] * OVERSAMPLE, size[1] * OVERSAMPLE))
    heads = camera.project(figures.heads(places))
    return figures.draw(backdrop, camera, places), heads[((heads >= 0) & (heads < size)).all(axis=1)]
