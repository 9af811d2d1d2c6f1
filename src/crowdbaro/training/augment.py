"""Random crops of labelled pictures, spoiled in the ways that event cameras spoil them."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.training.recipe import Augmentation, Range

PADDING = (124, 116, 104)
HAT_RADII_PX = (3, 11)
SPECKS = 30_000


def log_uniform(rng: np.random.Generator, limits: Range) -> float:
    return float(np.exp(rng.uniform(*np.log(limits))))


def random_crop(
    rng: np.random.Generator, picture: Picture, heads: Points, size: tuple[int, int], zoom: float, how: Augmentation
) -> tuple[Picture, Points]:
    """A zoomed, turned and perhaps mirrored crop, and where all the picture's heads are in its frame."""
    stretch = log_uniform(rng, (1 / how.stretch, how.stretch)) ** 0.5
    mirror = -1 if rng.random() < how.flip else 1
    # Cubed, so that most crops are nearly upright, as most cameras are.
    angle_deg = how.rotation_deg * rng.uniform(-1, 1) ** 3
    if how.any_way_up and rng.random() < how.any_way_up:
        angle_deg += 90 * rng.integers(4) + rng.uniform(-20, 20)
    turn = cv2.getRotationMatrix2D((0, 0), angle_deg, zoom)[:, :2]
    linear = turn * [stretch * mirror, 1 / stretch]
    extent = np.array(picture.shape[1::-1])
    slack = np.maximum(extent - np.array(size) / zoom, 0) / 2
    # Overshoot and clip, or the picture's edges, where the smallest heads are, would hardly be seen.
    centre = extent / 2 + slack * np.clip(rng.uniform(-1.25, 1.25, 2), -1, 1)
    offset = np.array(size) / 2 - linear @ centre
    if how.shift:
        offset += rng.uniform(-how.shift, how.shift, 2) * size
    return _warp(picture, linear, offset, size, 2 if zoom < 0.7 else 1), heads @ linear.T + offset


def _warp(picture: Picture, linear: Array, offset: Array, size: tuple[int, int], oversample: int) -> Picture:
    # Labels count from a pixel's corner and OpenCV from its centre.
    matrix = np.column_stack([linear * oversample, (offset + linear @ [0.5, 0.5]) * oversample - 0.5])
    large = cv2.warpAffine(picture, matrix, (size[0] * oversample, size[1] * oversample), borderValue=PADDING)
    return cv2.resize(large, size, interpolation=cv2.INTER_AREA)


def with_hats(rng: np.random.Generator, picture: Picture, heads: Points, sigmas: Array) -> Picture:
    """One colour of hat on most heads, as at a pilgrimage or a match. Only close neighbours tell a head's size."""
    hats = np.zeros(picture.shape[:2], np.uint8)
    hatted = (sigmas > HAT_RADII_PX[0]) & (sigmas < HAT_RADII_PX[1]) & (rng.random(len(heads)) < rng.uniform(0.5, 1.3))
    for (u, v), sigma in zip(heads[hatted].tolist(), sigmas[hatted].tolist(), strict=True):
        cv2.ellipse(hats, ((u - 0.5, v - 0.5 - 0.2 * sigma), (1.7 * sigma, 1.6 * sigma), 0), 255, -1, cv2.LINE_AA)
    colour = rng.beta(0.7, 0.7, 3) * 255 if rng.random() < 0.8 else np.full(3, 230)
    felt = cv2.transform(picture, np.column_stack([np.outer(colour, [0.2, 0.2, 0.2]) / 255, 0.65 * colour]))
    cover = cv2.GaussianBlur(hats.astype(np.float32) / 255, (3, 3), 0.6)
    return cv2.blendLinear(felt, picture, cover, 1 - cover)


def with_confetti(rng: np.random.Generator, picture: Picture, heads: Points) -> Picture:
    """Drifts of coloured specks wherever nobody stands. Petals, litter and small lights look much the same."""
    size, radius = picture.shape[1::-1], log_uniform(rng, (0.7, 6))
    drifts = cv2.resize(rng.normal(0.2, 0.6, (5, 5)), size, interpolation=cv2.INTER_CUBIC)
    for u, v in heads.astype(int).tolist():
        cv2.circle(drifts, (u, v + 4), 14, 0, -1)
    specks = rng.integers(0, size, (int(SPECKS * log_uniform(rng, (0.03, 1)) / radius**2), 2))
    specks = specks[drifts[specks[:, 1], specks[:, 0]] > rng.random(len(specks))]
    colours = rng.choice(rng.beta(0.7, 0.5, (rng.integers(1, 6), 3)), len(specks)) * rng.uniform(
        130, 255, (len(specks), 1)
    )
    shapes = np.column_stack([2 * radius * rng.lognormal(0, 0.3, specks.shape), rng.uniform(0, 180, len(specks))])
    picture = picture.copy()
    for centre, (*axes, angle), colour in zip(specks.tolist(), shapes.tolist(), colours.tolist(), strict=True):
        cv2.ellipse(picture, (centre, axes, angle), colour, -1, cv2.LINE_AA)
    return picture


def spoil(rng: np.random.Generator, picture: Picture, how: Augmentation) -> Picture:
    gain = log_uniform(rng, how.gain) * rng.uniform(1 - how.tint, 1 + how.tint, 3)
    if rng.random() < how.dark:
        gain *= rng.uniform(0.15, 0.5)
    curve = np.linspace(0, 1, 256)[:, None, None] ** log_uniform(rng, how.gamma) * gain * 255
    picture = cv2.LUT(picture, curve.round().clip(0, 255).astype(np.uint8))
    if rng.random() < how.grey:
        picture = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < how.blur:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.5))
    if rng.random() < how.noise:
        reach = int(rng.integers(3, 14))
        picture = cv2.addWeighted(picture, 1, rng.integers(0, 2 * reach + 1, picture.shape, np.uint8), 1, -reach)
    if rng.random() < how.jpeg:
        _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(15, 70))])
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
    return picture
