"""A camera fitted to surveyed points, how far each point is from it, and which of them is likely a slip."""

from contextlib import suppress
from dataclasses import dataclass, field

import cv2
import numpy as np

from crowdbaro.calibration.camera import CalibrationError, Camera
from crowdbaro.calibration.fit import fit_camera
from crowdbaro.calibration.lens import Lens
from crowdbaro.core.arrays import Array, Points

# Errors, as shares of the picture's width.
CLOSE = 0.004  # careful clicks agree this well
SLIP = 0.015  # the least that is taken for a slip
WORST = 0.05
STANDS_OUT = 6  # times the others' error, with the suspect left out
POINTS_FOR_SUSPECT = 6  # any four fit, so five can't say which is wrong
MAX_SUSPECTS = 10


@dataclass(frozen=True, eq=False)
class Survey:
    camera: Camera  # fitted without the suspect
    pixels: Points = field(default_factory=lambda: np.empty((0, 2)))
    world: Points = field(default_factory=lambda: np.empty((0, 3)))
    suspect: int | None = None

    @property
    def errors_px(self) -> Array:
        return _distances(self.camera.project(self.world), self.pixels)

    @property
    def located(self) -> Points:
        return self.camera.locate(self.pixels, self.world[:, 2])

    @property
    def errors_m(self) -> Array:
        return _distances(self.located, self.world[:, :2])


def survey(pixels: Points, world: Points, size: tuple[int, int], lens: Lens | None = None) -> Survey:
    try:
        whole = Survey(fit_camera(pixels, world, size, lens), pixels, world)
    except CalibrationError:
        if mended := _without_a_slip(pixels, world, size, lens):
            return mended
        raise
    errors = whole.errors_px / size[0]
    if errors.max() > CLOSE and (mended := _without_a_slip(pixels, world, size, lens)):
        return mended
    if errors.max() > WORST:
        raise CalibrationError(f"no camera fits the points; points[{errors.argmax()}] is furthest off")
    return whole


def _without_a_slip(pixels: Points, world: Points, size: tuple[int, int], lens: Lens | None) -> Survey | None:
    """The fit in which all but one point agree, and that one is far off."""
    found: list[tuple[float, Survey]] = []
    for suspect in _suspects(pixels, world) if len(pixels) >= POINTS_FOR_SUSPECT else []:
        others = np.arange(len(pixels)) != suspect
        with suppress(CalibrationError):
            fitted = Survey(fit_camera(pixels[others], world[others], size, lens), pixels, world, suspect)
            errors = fitted.errors_px.clip(max=1e9) / size[0]
            usual = float(np.sqrt(np.mean(errors[others] ** 2)))
            if usual < CLOSE and errors[suspect] > max(SLIP, STANDS_OUT * usual):
                found.append((usual, fitted))
    return min(found, key=lambda each: each[0])[1] if found else None


def _distances(found: Points, given: Points) -> Array:
    """A point that isn't found at all is endlessly far off."""
    return np.asarray(np.fmin(np.linalg.norm(found - given, axis=1), np.inf))


def _suspects(pixels: Points, world: Points) -> list[int]:
    """Few points are all tried. Of many, those furthest from the plane that most agree on."""
    if len(pixels) <= MAX_SUSPECTS:
        return list(range(len(pixels)))
    ground = world[:, :2] - np.median(world[:, :2], axis=0)
    homography, _ = cv2.findHomography(ground, pixels, cv2.LMEDS)
    if homography is None:
        return []
    errors = np.linalg.norm(cv2.perspectiveTransform(ground[None], homography)[0] - pixels, axis=1)
    return [int(index) for index in np.argsort(-errors)[:MAX_SUSPECTS]]
