"""Fit a camera to pixels whose places in the world are known.

Points on one plane fix that plane and little else, so the fit leans on what most cameras are like: square pixels,
a lens centred on the picture, a moderate field of view. The points overrule these wherever they can.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from crowdbaro.calibration.camera import CalibrationError, Camera
from crowdbaro.calibration.lens import Barrel, Lens
from crowdbaro.core.arrays import Array, Points

# A lens: log of focal length over width, log of pixel aspect, skew, the centre's offset over width (2), barrel.
LENS_SPREAD = np.array([0.7, 0.02, 0.005, 0.03, 0.03, 0.1])
STARTING_FOCAL_LENGTHS = (0.5, 1.2, 3.0)
CLICK_ERROR = 0.001  # of the picture's width
POINTS_FOR_BARREL = 6
MAX_STEPS = 40


def fit_camera(pixels: Points, world: Points, size: tuple[int, int], lens: Lens | None = None) -> Camera:
    """`world` is (n, 3), and n is at least 4. With a known `lens`, only where it stands and looks is fitted."""
    centre = world.mean(axis=0)  # map coordinates run to millions of metres, which the solvers can't bear
    local, level = world - centre, np.ptp(world[:, 2]) < 1e-3
    pixels = np.ascontiguousarray(pixels, float)
    straight = lens.straighten(pixels) if lens else pixels
    if np.isnan(straight).any():
        raise CalibrationError("some pixels lie outside what the lens's distortion covers; check its coefficients")
    _refuse_lines(straight, local, level)
    if level:
        _refuse_impossible_plane(straight, local)
    build = partial(_with_lens, lens) if lens else partial(_with_own_lens, size, len(pixels) >= POINTS_FOR_BARREL)

    def misfit(parameters: Array) -> Array:
        errors = np.nan_to_num(build(parameters).project(local) - pixels, nan=size[0]).ravel() / (CLICK_ERROR * size[0])
        return errors if lens else np.concatenate([errors, parameters[6:] / LENS_SPREAD])

    guesses = [np.empty(0)] if lens else [np.log(focal) * np.eye(6)[0] for focal in STARTING_FOCAL_LENGTHS]
    fits = []
    for guess in guesses:
        matrix = lens.matrix if lens else _intrinsics(guess, size)
        found, rotation, shift = cv2.solvePnP(local, straight, matrix, np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
        if found:
            fits.append(_least_squares(misfit, np.concatenate([rotation.ravel(), shift.ravel(), guess])))
    if not fits:
        raise CalibrationError("no camera fits the points; check each pixel against its place")
    camera = build(min(fits, key=lambda fit: float(np.linalg.norm(misfit(fit)))))
    if level and not isinstance(camera.distortion, Lens):
        camera = _through_plane(camera, pixels, local)
    return replace(camera, matrix=camera.matrix - np.outer(camera.matrix[:, :3] @ centre, [0, 0, 0, 1]))


def _least_squares(misfit: Callable[[Array], Array], parameters: Array) -> Array:
    """Levenberg and Marquardt's method. Importing SciPy's would take longer than fitting a dozen cameras."""
    errors, damping = misfit(parameters), 1e-4
    for _ in range(MAX_STEPS):
        slopes = np.array([misfit(parameters + step) - errors for step in np.eye(len(parameters)) * 1e-6]) / 1e-6
        normal, before = slopes @ slopes.T, errors @ errors
        while damping < 1e6:
            tried = parameters - np.linalg.solve(normal + damping * np.diag(normal.diagonal() + 1e-9), slopes @ errors)
            if (left := misfit(tried)) @ left < before:
                parameters, errors, damping = tried, left, damping / 10
                break
            damping *= 10
        if before - errors @ errors < 1e-5 * before + 1e-9:
            break
    return parameters


def _refuse_lines(pixels: Points, world: Points, level: bool) -> None:
    # A plane needs four points with no three in a line, so one point off a line is not enough.
    subsets = [np.arange(len(pixels)) != left_out for left_out in range(len(pixels) if level else 0)]
    for name, points in (("world places", world), ("pixels", pixels)):
        for subset in [np.ones(len(pixels), bool), *subsets]:
            spreads = np.linalg.svd(points[subset] - points[subset].mean(axis=0), compute_uv=False)
            if spreads[1] <= 0.005 * spreads[0]:
                raise CalibrationError(
                    f"the points' {name} lie in a line, or all but one do; spread them over the ground"
                )


def _refuse_impossible_plane(pixels: Points, world: Points) -> None:
    homography, _ = cv2.findHomography(world[:, :2], pixels)
    depths = world[:, :2] @ homography[2, :2] + homography[2, 2] if homography is not None else np.zeros(1)
    if not (depths * depths[0] > 0).all():
        raise CalibrationError("some points would be past the horizon; two of them may be swapped")
    if np.linalg.det(homography) * depths[0] > 0:
        raise CalibrationError(
            "the points are mirrored: seen from above, y must be a quarter turn anticlockwise from x, "
            "and longitude comes before latitude"
        )


def _intrinsics(lens: Array, size: tuple[int, int]) -> Array:
    focal, (u, v) = size[0] * np.exp(lens[0].clip(-5, 5)), np.array(size) / 2 + lens[3:5] * size[0]
    return np.array([[focal, focal * lens[2], u], [0, focal * np.exp(lens[1].clip(-1, 1)), v], [0, 0, 1]])


def _with_lens(lens: Lens, pose: Array) -> Camera:
    return Camera.posed(lens, cv2.Rodrigues(pose[:3])[0], pose[3:6])


def _with_own_lens(size: tuple[int, int], bends: bool, parameters: Array) -> Camera:
    camera = _with_lens(Lens(_intrinsics(parameters[6:], size), size), parameters)
    return replace(camera, distortion=Barrel(size, float(parameters[-1]))) if bends else camera


def _through_plane(camera: Camera, pixels: Points, world: Points) -> Camera:
    """Make the points' own plane exact, and keep the fitted camera only for what is above and below it."""
    homography, _ = cv2.findHomography(world[:, :2], camera.straighten(pixels))
    if homography is None:
        return camera
    matrix = camera.matrix.copy()
    matrix[:, [0, 1, 3]] = homography * matrix[2, 3] / homography[2, 2]
    return replace(camera, matrix=matrix)
