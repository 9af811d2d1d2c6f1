"""Draw people as simple solid figures, seen by any camera."""

from dataclasses import dataclass

import cv2
import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.arrays import Array, Picture, Points

OVERSAMPLE = 2
SUBPIXEL_BITS = 4
HEAD_CENTRE_M = 1.68
TROUSERS, COAT, SKIN, HAIR = range(4)
# A figure is rods with round ends, drawn in this order: (right, forward, up) of each end, thickness, colour, shade.
RODS = (
    ((-0.09, 0, 0.05), (-0.09, 0, 0.9), 0.16, TROUSERS, 0.8),
    ((0.09, 0, 0.05), (0.09, 0, 0.9), 0.16, TROUSERS, 1.0),
    ((-0.22, 0.05, 0.9), (-0.18, 0, 1.42), 0.12, COAT, 0.55),
    ((0.22, 0.05, 0.9), (0.18, 0, 1.42), 0.12, COAT, 0.7),
    ((0, 0, 1.0), (0, 0, 1.34), 0.32, COAT, 0.75),
    ((-0.13, 0, 1.42), (0.13, 0, 1.42), 0.18, COAT, 1.0),
    ((0, 0.01, 1.56), (0, 0.01, 1.66), 0.19, COAT, 0.3),
    ((0, 0.03, 1.62), (0, 0.02, 1.67), 0.165, SKIN, 1.0),
    ((0, -0.03, 1.7), (0, 0, 1.73), 0.175, HAIR, 1.0),
    ((0.02, 0, 1.765), (0.01, -0.02, 1.765), 0.08, HAIR, 1.3),
)
ENDS = np.array([rod[:2] for rod in RODS])
THICKNESS_M, PART, SHADE = (np.array([rod[column] for rod in RODS]) for column in (2, 3, 4))
SKIN_TONES = np.array([[232, 190, 165], [205, 155, 120], [160, 110, 80], [105, 70, 50]])
HAIR_TONES = np.array([[22, 20, 20], [30, 26, 24], [58, 42, 32], [95, 68, 45], [175, 145, 95], [160, 158, 155]])


@dataclass(frozen=True)
class Figures:
    colours: Array  # (people, 4, 3): trousers, coat, skin and hair
    stature: Array  # 1 is average
    facing: Array  # radians, anticlockwise from +y
    pose: Array | float = 0.0  # added to each figure's ENDS

    @classmethod
    def random(
        cls, rng: np.random.Generator, count: int, facing: float, scatter: float, hats: float = 0.1
    ) -> "Figures":
        clothes = rng.beta(1, 1.6, (count, 2, 1)) * 220 + rng.normal(0, 1, (count, 2, 3)) * rng.exponential(
            22, (count, 2, 1)
        )
        clothes[:, TROUSERS] *= 0.5
        hat = rng.uniform(20, 240, (count if rng.random() < 0.5 else 1, 3))
        hair = np.where(rng.random((count, 1)) < hats, hat, rng.choice(HAIR_TONES, count))
        colours = np.concatenate([clothes + 15, rng.choice(SKIN_TONES, count)[:, None], hair[:, None]], axis=1)
        return cls(colours, rng.normal(1, 0.035, count), rng.normal(facing, scatter, count))

    def heads(self, ground: Points) -> Points:
        return np.column_stack([ground, HEAD_CENTRE_M * self.stature])

    def draw(self, backdrop: Picture, camera: Camera, ground: Points) -> Picture:
        """Stand the figures at `ground`, on a backdrop that is OVERSAMPLE times the camera's size."""
        right, forward, up = np.moveaxis(ENDS + self.pose, -1, 0)
        turn = np.exp(1j * self.facing)[:, None, None] * (right + 1j * forward)
        joints = np.stack([turn.real, turn.imag, np.broadcast_to(up, turn.shape)], axis=-1)
        joints = joints * self.stature[:, None, None, None] + np.pad(ground, ((0, 0), (0, 1)))[:, None, None]
        ends = camera.project(joints)
        widths = THICKNESS_M * camera.pixels_per_metre(joints.mean(axis=2)) * OVERSAMPLE
        colours = (self.colours[:, PART] * SHADE[:, None]).clip(0, 255)
        size = np.array(camera.size)
        in_view = (abs(ends - size / 2) < 4 * size).all(axis=(1, 2, 3)) & (abs(ends - size / 2) < size * 0.6).all(
            3
        ).any((1, 2))
        far_to_near = np.argsort(-np.linalg.norm(ground - camera.position[:2], axis=1))
        order = far_to_near[in_view[far_to_near]]
        canvas = backdrop.copy()
        for (start, end), width, colour in zip(
            (ends[order] * OVERSAMPLE * 2**SUBPIXEL_BITS).round().astype(int).reshape(-1, 2, 2).tolist(),
            widths[order].round().clip(1).astype(int).ravel().tolist(),
            colours[order].reshape(-1, 3).tolist(),
            strict=True,
        ):
            cv2.line(canvas, start, end, colour, width, cv2.LINE_8, SUBPIXEL_BITS)
        return cv2.GaussianBlur(cv2.resize(canvas, camera.size, interpolation=cv2.INTER_AREA), (3, 3), 0.6)


def spaced_points(rng: np.random.Generator, low: Array, high: Array, density: float) -> Points:
    """Places for people to stand in a box, `density` to the square metre: a honeycomb, shaken."""
    pitch = np.sqrt(2 / np.sqrt(3) / density)
    across, along = np.meshgrid(np.arange(low[0], high[0], pitch), np.arange(low[1], high[1], pitch * np.sqrt(3) / 2))
    across[1::2] += pitch / 2
    points = np.column_stack([across.ravel(), along.ravel()])
    return np.asarray(points + rng.uniform(-1, 1, points.shape) * max(pitch - 0.25, 0.1) / 2)
