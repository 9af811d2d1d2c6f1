"""Fit a camera to pixels whose places in the world are known.

Points on one plane fix that plane and little else, so the fit leans on what most cameras are like: square pixels,
a lens centred on the picture, a moderate field of view. The points overrule these wherever they can.
"""

import cv2
import numpy as np
from scipy.optimize import least_squares

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.arrays import Array, Points

# The lens: log of focal length over width, log of pixel aspect, skew, the centre's offset over width (2), bend.
USUAL_LENS = np.zeros(6)
LENS_SPREAD = np.array([0.7, 0.02, 0.005, 0.03, 0.03, 0.1])
STARTING_FOCAL_LENGTHS = (0.5, 1.2, 3.0)
CLICK_ERROR = 0.001  # of the picture's width
WORST_ERROR = 0.05  # likewise
POINTS_FOR_BEND = 6


class CalibrationError(Exception):
    """The points can't fix a camera. The message says why."""


def fit_camera(pixels: Points, world: Points, size: tuple[int, int]) -> Camera:
    """`world` is (n, 3), and n is at least 4."""
    centre = world.mean(axis=0)  # map coordinates run to millions of metres, which the solvers can't bear
    local, level = world - centre, np.ptp(world[:, 2]) < 1e-3
    _refuse_lines(pixels, local, level)
    if level:
        _refuse_impossible_plane(pixels, local)
    fits = [
        least_squares(_misfit, start, args=(pixels, local, size), x_scale="jac", max_nfev=60)
        for start in _starts(pixels, local, size)
    ]
    if not fits:
        raise CalibrationError("no camera fits the points; check each pixel against its place")
    camera = _camera(min(fits, key=lambda fit: fit.cost).x, size, len(pixels))
    errors = np.nan_to_num(np.linalg.norm(camera.project(local) - pixels, axis=1), nan=np.inf)
    if errors.max() > WORST_ERROR * size[0]:
        raise CalibrationError(
            f"no camera fits the points; points[{errors.argmax()}] is furthest off, by {errors.max():.0f} pixels"
        )
    if level:
        camera = _through_plane(camera, pixels, local)
    return Camera(camera.matrix - np.outer(camera.matrix[:, :3] @ centre, [0, 0, 0, 1]), size, camera.bend)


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
            "the points are mirrored: seen from above, y must be a quarter turn anticlockwise from x"
        )


def _starts(pixels: Points, world: Points, size: tuple[int, int]) -> list[Array]:
    starts = []
    for focal in STARTING_FOCAL_LENGTHS:
        lens = USUAL_LENS + [np.log(focal), 0, 0, 0, 0, 0]
        found, rotation, shift = cv2.solvePnP(
            world, pixels, _intrinsics(lens, size), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
        )
        if found:
            starts.append(np.concatenate([rotation.ravel(), shift.ravel(), lens]))
    return starts


def _intrinsics(lens: Array, size: tuple[int, int]) -> Array:
    focal, (u, v) = size[0] * np.exp(lens[0].clip(-5, 5)), np.array(size) / 2 + lens[3:5] * size[0]
    return np.array([[focal, focal * lens[2], u], [0, focal * np.exp(lens[1].clip(-1, 1)), v], [0, 0, 1]])


def _camera(parameters: Array, size: tuple[int, int], points: int) -> Camera:
    pose, lens = np.column_stack([cv2.Rodrigues(parameters[:3])[0], parameters[3:6]]), parameters[6:]
    return Camera(_intrinsics(lens, size) @ pose, size, float(lens[5]) if points >= POINTS_FOR_BEND else 0.0)


def _misfit(parameters: Array, pixels: Points, world: Points, size: tuple[int, int]) -> Array:
    errors = np.nan_to_num(_camera(parameters, size, len(pixels)).project(world) - pixels, nan=size[0])
    return np.concatenate([errors.ravel() / (CLICK_ERROR * size[0]), (parameters[6:] - USUAL_LENS) / LENS_SPREAD])


def _through_plane(camera: Camera, pixels: Points, world: Points) -> Camera:
    """Make the points' own plane exact, and keep the fitted camera only for what is above and below it."""
    homography, _ = cv2.findHomography(world[:, :2], camera.straighten(pixels))
    matrix = camera.matrix.copy()
    matrix[:, [0, 1, 3]] = homography * matrix[2, 3] / homography[2, 2]
    return Camera(matrix, camera.size, camera.bend)
