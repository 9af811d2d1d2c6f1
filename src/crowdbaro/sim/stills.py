"""Drawn crowds with exact labels, from every angle down to straight above, for training."""

from dataclasses import replace

import cv2
import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.arrays import Picture, Points
from crowdbaro.sim import scenery
from crowdbaro.sim.figures import COAT, ENDS, OVERSAMPLE, PART, Figures, spaced_points

REACH_M = 45
PATCH_CELLS = 256


def drawn_crowd(rng: np.random.Generator, size: tuple[int, int]) -> tuple[Picture, Points]:
    """A picture, and the pixel of each head in it."""
    camera = _camera(rng, size, min(rng.uniform(25, 100), 90), rng.uniform(35, 70), (35, 110))
    figures, places = _crowd(rng, camera)
    backdrop = scenery.ground(rng, (size[0] * OVERSAMPLE, size[1] * OVERSAMPLE))
    return figures.draw(backdrop, camera, places), _heads(figures, camera, places)


def crowd_from_above(rng: np.random.Generator, floor: Picture, cloth: Picture) -> tuple[Picture, Points]:
    """As a wide lens on a truss sees it, on a photographed `floor`, in clothes creased like the picture `cloth`.

    A network that has seen only clean drawings from above learns to count in clean drawings, and not from above.
    """
    size = floor.shape[1], floor.shape[0]
    camera = _camera(rng, size, min(rng.uniform(55, 115), 90), rng.uniform(45, 100), (40, 150))
    figures, places = _crowd(rng, camera)
    figures.colours[:, :2] *= rng.uniform(0.2, 1, (len(places), 1, 1)) ** rng.uniform(0, 2)
    limbs = rng.normal(0, 0.04, (len(places), *ENDS.shape)) * (PART <= COAT)[:, None, None]
    limbs[:, 2:4, 0] += rng.uniform([-0.1, -0.1, 0], [0.1, 0.4, 0.45], (len(places), 2, 3))  # hands
    limbs[:, :2, 0, 1] += rng.normal(0, 0.15, (len(places), 2))  # feet
    figures = replace(figures, pose=limbs)
    black = np.zeros((size[1] * OVERSAMPLE, size[0] * OVERSAMPLE, 3), np.uint8)
    painted = np.where(np.arange(4)[:, None] <= COAT, [1e4, 1e4, 0], [1e4, 0, 0]) + 0 * figures.colours
    cover, clothed, _ = np.split(replace(figures, colours=painted).draw(black, camera, places) / 255, 3, axis=2)

    grey = cv2.resize(cv2.cvtColor(cloth, cv2.COLOR_RGB2GRAY), size).astype(np.float32)
    creases = grey - cv2.GaussianBlur(grey, (0, 0), rng.uniform(2, 8))
    creases = (creases / (creases.std() + 1) + scenery.clouds(rng, size, rng.uniform(1.2, 1.8))).clip(-3, 3)[..., None]
    people = figures.draw(black, camera, places) * np.exp(creases * (0.05 + clothed * rng.uniform(0.05, 0.3)))
    shadow = 1 - rng.uniform(0.2, 0.9) * cv2.GaussianBlur(cover, (0, 0), rng.uniform(3, 15))[..., None]
    picture = people + (1 - cover) * shadow * scenery.furnished(rng, floor)
    return picture.clip(0, 255).astype(np.uint8), _heads(figures, camera, places)


def _camera(
    rng: np.random.Generator, size: tuple[int, int], tilt_deg: float, fov_deg: float, scales: tuple[int, int]
) -> Camera:
    """`scales` are the least and the most pixels to a metre, in the middle of the picture."""
    distance_m = size[0] / 2 / np.tan(np.radians(fov_deg / 2)) / np.exp(rng.uniform(*np.log(scales)))
    back, up = distance_m * np.cos(np.radians(tilt_deg)), distance_m * np.sin(np.radians(tilt_deg))
    return Camera.looking((0, -back, 1.7 + up), 0, tilt_deg, fov_deg, size)


def _crowd(rng: np.random.Generator, camera: Camera) -> tuple[Figures, Points]:
    corners = camera.locate(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * camera.size, 1.7)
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
    return figures, places


def _heads(figures: Figures, camera: Camera, places: Points) -> Points:
    heads = camera.project(figures.heads(places))
    return np.asarray(heads[((heads >= 0) & (heads < camera.size)).all(axis=1)])
