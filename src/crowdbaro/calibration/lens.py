"""How lenses bend a picture. A straight pixel is where a point would be through a lens that bends nothing."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crowdbaro.core.arrays import Array, Points

WIDEST_DEG = 85  # from the lens's axis


@dataclass(frozen=True, eq=False)
class Barrel:
    """The division model, whose one coefficient a few points can fit."""

    size: tuple[int, int]
    coefficient: float  # with radius 1 in the corners; barrel lenses are below 0

    def bend(self, straight: Points) -> Points:
        offset, squared = self._from_centre(straight)
        with np.errstate(invalid="ignore"):
            return np.asarray(straight + offset * (2 / (1 + np.sqrt(1 - 4 * self.coefficient * squared)) - 1))

    def straighten(self, pixels: Points) -> Points:
        offset, squared = self._from_centre(pixels)
        return np.asarray(pixels + offset * (1 / (1 + self.coefficient * squared) - 1))

    def _from_centre(self, pixels: Points) -> tuple[Points, Array]:
        centre = np.divide(self.size, 2)
        return pixels - centre, ((pixels - centre) ** 2).sum(axis=-1, keepdims=True) / (centre @ centre)


@dataclass(frozen=True, eq=False)
class Lens:
    """A measured lens, in OpenCV's terms. Past the angle at which its polynomial turns back, pixels are NaN."""

    matrix: Array  # (3, 3), with no skew
    size: tuple[int, int]
    coefficients: tuple[float, ...] = ()  # k1, k2, p1, p2, k3, k4, k5, k6; for a fisheye k1 to k4
    fisheye: bool = False

    @classmethod
    def of_view(cls, fov_deg: float, size: tuple[int, int], coefficients: tuple[float, ...] = ()) -> "Lens":
        """`fov_deg` is what the bent picture spans from side to side."""
        focal_px = size[0] / 2 / np.interp(np.tan(np.radians(fov_deg) / 2), *cls(np.eye(3), size, coefficients)._radii)
        return cls(np.array([[focal_px, 0, size[0] / 2], [0, focal_px, size[1] / 2], [0, 0, 1]]), size, coefficients)

    def resized(self, size: tuple[int, int]) -> "Lens":
        return replace(self, matrix=np.diag([*np.divide(size, self.size), 1]) @ self.matrix, size=size)

    def bend(self, straight: Points) -> Points:
        rays = (straight - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        bent = _stretched(rays, *self._radii) + self._tangential(rays)
        return np.asarray(bent * self.matrix.diagonal()[:2] + self.matrix[:2, 2])

    def straighten(self, pixels: Points) -> Points:
        rays = bent = (pixels - self.matrix[:2, 2]) / self.matrix.diagonal()[:2]
        for _ in range(10):
            rays = _stretched(bent - self._tangential(rays), *self._radii[::-1])
        return np.asarray(rays * self.matrix.diagonal()[:2] + self.matrix[:2, 2])

    @cached_property
    def _radii(self) -> tuple[Array, Array]:
        """Straight and bent radii, in focal lengths, for as far as both grow."""
        angle, k = np.radians(np.linspace(0, WIDEST_DEG, 2000)), np.pad(self.coefficients, (0, 8))
        straight, series = np.tan(angle), np.polynomial.polynomial.polyval
        if self.fisheye:
            bent = angle * series(angle**2, [1, *k[:4]])
        else:
            bent = straight * series(straight**2, [1, *k[[0, 1, 4]]]) / series(straight**2, [1, *k[5:8]])
        end = int(np.append(np.diff(bent) > 0, False).argmin()) + 1
        return straight[:end], bent[:end]

    def _tangential(self, rays: Points) -> Points:
        p2_p1 = np.pad(self.coefficients, (0, 4))[[3, 2]] * (not self.fisheye)
        return np.asarray(2 * rays * (rays @ p2_p1)[..., None] + (rays**2).sum(axis=-1, keepdims=True) * p2_p1)


def _stretched(rays: Points, radii: Array, new_radii: Array) -> Points:
    radius = np.linalg.norm(rays, axis=-1, keepdims=True).clip(1e-9)
    return np.asarray(rays * np.interp(radius, radii, new_radii, right=np.nan) / radius)
