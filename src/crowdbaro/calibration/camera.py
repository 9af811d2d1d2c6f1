"""A calibrated camera: world points to pixels and back."""

from dataclasses import dataclass

import numpy as np

from crowdbaro.core.arrays import Array, Points


@dataclass(frozen=True, eq=False)
class Camera:
    """World axes are right-handed, in metres, with z up. Pixel (0, 0) is the picture's top left."""

    matrix: Array  # (3, 4): a world point to (u, v, 1) times its depth in metres, for a lens that bends nothing
    size: tuple[int, int]
    bend: float = 0.0  # the division model's coefficient, with radius 1 in the corners; barrel lenses are below 0

    @classmethod
    def looking(
        cls,
        position: tuple[float, float, float],
        heading_deg: float,
        tilt_deg: float,
        fov_deg: float,
        size: tuple[int, int],
    ) -> "Camera":
        """Heading is clockwise from +y, tilt is down from the horizon, and the field of view is across."""
        heading, tilt = np.radians([heading_deg, tilt_deg])
        right = np.array([np.cos(heading), -np.sin(heading), 0])
        forward = np.array([np.sin(heading) * np.cos(tilt), np.cos(heading) * np.cos(tilt), -np.sin(tilt)])
        rotation = np.array([right, np.cross(forward, right), forward])
        focal_px = size[0] / 2 / np.tan(np.radians(fov_deg) / 2)
        lens = np.array([[focal_px, 0, size[0] / 2], [0, focal_px, size[1] / 2], [0, 0, 1]])
        return cls(lens @ np.column_stack([rotation, -rotation @ position]), size)

    @property
    def position(self) -> Array:
        return np.asarray(np.linalg.solve(self.matrix[:, :3], -self.matrix[:, 3]))

    def project(self, world: Points) -> Points:
        """The pixels that show (..., 3) world points. NaN behind the camera."""
        ray = world @ self.matrix[:, :3].T + self.matrix[:, 3]
        offset, squared_radius = self._from_centre(ray[..., :2] / np.where(ray[..., 2:] > 0, ray[..., 2:], np.nan))
        with np.errstate(invalid="ignore"):
            return np.asarray(self._centre + offset * 2 / (1 + np.sqrt(1 - 4 * self.bend * squared_radius)))

    def locate(self, pixels: Points, height_m: float) -> Points:
        """The (x, y) where each pixel's ray is `height_m` above the ground. NaN where it never is."""
        straight = self.straighten(pixels)
        inverse = np.linalg.inv(self.matrix[:, :3])
        direction = straight @ inverse[:, :2].T + inverse[:, 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            depth = (height_m - self.position[2]) / direction[..., 2:]
        depth = np.where(np.isfinite(depth) & (depth > 0), depth, np.nan)
        return np.asarray(self.position[:2] + depth * direction[..., :2])

    def straighten(self, pixels: Points) -> Points:
        """Where these pixels would be through a lens that bends nothing."""
        offset, squared_radius = self._from_centre(pixels)
        return np.asarray(self._centre + offset / (1 + self.bend * squared_radius))

    def pixels_per_metre(self, world: Points) -> Array:
        """How large a metre looks at each world point, held square to the line of sight."""
        rows = self.matrix[:, :3]
        focal_px = np.sqrt(abs(np.linalg.det(rows)))
        return np.asarray(focal_px / (world @ rows[2] + self.matrix[2, 3]))

    @property
    def _centre(self) -> Array:
        return np.divide(self.size, 2)

    def _from_centre(self, pixels: Points) -> tuple[Points, Array]:
        offset = pixels - self._centre
        return offset, (offset**2).sum(axis=-1, keepdims=True) / (self._centre**2).sum()
