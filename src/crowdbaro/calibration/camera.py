"""A calibrated camera: world points to pixels and back."""

from dataclasses import dataclass

import numpy as np

from crowdbaro.calibration.lens import Barrel, Lens
from crowdbaro.core.arrays import Array, Points

SAME_SHAPE = 0.015  # an encoder may pad 1080 rows to 1088


@dataclass(frozen=True, eq=False)
class Camera:
    """World axes are right-handed, in metres, with z up. Pixel (0, 0) is the picture's top left."""

    matrix: Array  # (3, 4): a world point to its straight pixel (u, v, 1), times its depth in metres
    size: tuple[int, int]
    distortion: Barrel | Lens | None = None

    @classmethod
    def posed(cls, lens: Lens, rotation: Array, shift: Array) -> "Camera":
        """`rotation` and `shift` take the world to the camera's own axes: right, down and forward."""
        bends = lens.fisheye or any(lens.coefficients)
        return cls(lens.matrix @ np.column_stack([rotation, shift]), lens.size, lens if bends else None)

    @classmethod
    def aimed(
        cls, lens: Lens, position: tuple[float, float, float], heading_deg: float, tilt_deg: float, roll_deg: float = 0
    ) -> "Camera":
        """Heading is clockwise from +y, tilt is down from the horizon, and roll is clockwise seen from behind."""
        heading, tilt, roll = np.radians([heading_deg, tilt_deg, roll_deg])
        right = np.array([np.cos(heading), -np.sin(heading), 0])
        forward = np.array([np.sin(heading) * np.cos(tilt), np.cos(heading) * np.cos(tilt), -np.sin(tilt)])
        right = np.cos(roll) * right + np.sin(roll) * np.cross(forward, right)
        rotation = np.array([right, np.cross(forward, right), forward])
        return cls.posed(lens, rotation, -rotation @ position)

    @classmethod
    def looking(
        cls,
        position: tuple[float, float, float],
        heading_deg: float,
        tilt_deg: float,
        fov_deg: float,
        size: tuple[int, int],
    ) -> "Camera":
        return cls.aimed(Lens.of_view(fov_deg, size), position, heading_deg, tilt_deg)

    @property
    def position(self) -> Array:
        return np.asarray(np.linalg.solve(self.matrix[:, :3], -self.matrix[:, 3]))

    @property
    def focal_px(self) -> float:
        return float(np.sqrt(abs(np.linalg.det(self.matrix[:, :3]))))

    @property
    def heading_deg(self) -> float:
        """The way that the picture's top points, which for all but a camera on its side is the way that it looks."""
        across, _, forward = self.matrix[:, :3]
        right = across - (across @ forward) * forward
        return float(np.degrees(np.arctan2(-right[1], right[0])) % 360)

    @property
    def tilt_deg(self) -> float:
        return float(np.degrees(np.arctan2(-self.matrix[2, 2], np.hypot(*self.matrix[2, :2]))))

    def project(self, world: Points) -> Points:
        """The pixels that show (..., 3) world points. NaN behind the camera."""
        straight, _ = self._straight(world)
        return self.distortion.bend(straight) if self.distortion else straight

    def locate(self, pixels: Points, height_m: float | Array) -> Points:
        """The (x, y) where each pixel's ray is `height_m` above the ground. NaN where it never is."""
        inverse = np.linalg.inv(self.matrix[:, :3])
        direction = self.straighten(pixels) @ inverse[:, :2].T + inverse[:, 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            depth = ((height_m - self.position[2]) / direction[..., 2])[..., None]
        depth = np.where(np.isfinite(depth) & (depth > 0), depth, np.nan)
        return np.asarray(self.position[:2] + depth * direction[..., :2])

    def straighten(self, pixels: Points) -> Points:
        return self.distortion.straighten(pixels) if self.distortion else pixels

    def pixels_per_metre(self, world: Points) -> Array:
        """How large a metre looks at each world point, held square to the lens's axis. NaN behind the camera."""
        straight, depth_m = self._straight(world)
        if not self.distortion:
            return self.focal_px / depth_m
        here, right, below = (self.distortion.bend(straight + step) for step in np.eye(3, 2, -1))
        (a, b), (c, d) = np.moveaxis(right - here, -1, 0), np.moveaxis(below - here, -1, 0)
        return np.asarray(self.focal_px / depth_m * np.sqrt(abs(a * d - b * c)))

    def _straight(self, world: Points) -> tuple[Points, Array]:
        ray = world @ self.matrix[:, :3].T + self.matrix[:, 3]
        depth_m = np.where(ray[..., 2] > 0, ray[..., 2], np.nan)
        return ray[..., :2] / depth_m[..., None], depth_m


class CalibrationError(Exception):
    """What was given can't fix a camera. The message says why."""


def at_height(world: Points, height_m: float) -> Points:
    return np.concatenate([world, np.full((*world.shape[:-1], 1), height_m)], axis=-1)


def other_shape(size: tuple[int, int], image_size: tuple[int, int]) -> str | None:
    """Another size of the same shape is the same view, scaled. For another shape, the words that say so."""
    if abs(size[0] * image_size[1] / (size[1] * image_size[0]) - 1) <= SAME_SHAPE:
        return None
    return f"{size[0]}×{size[1]}, which is not the shape of image_size, {image_size[0]}×{image_size[1]}"
