"""Between the coordinates that a site is written in, the metres that it is measured in, and the globe."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
from pydantic import Field

from crowdbaro.config.toml import Table
from crowdbaro.config.values import Pair
from crowdbaro.core.arrays import Points

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

WGS_84 = "EPSG:4326"
DEGREE_DIGITS = 7  # a centimetre


class Origin(Table):
    """Where a site in local metres lies."""

    latitude: Annotated[float, Field(ge=-89, le=89)]
    longitude: Annotated[float, Field(ge=-180, le=180)]
    y_bearing_deg: float = 0  # of its y axis, clockwise from north


class Place(NamedTuple):
    where: Pair  # in the site's own coordinates
    latitude: float | None
    longitude: float | None


class CoordinateError(ValueError):
    """The message says why."""


class Coordinates:
    """A site in a `crs` is measured on a plane of its own, with y to true north. A map's metres can be far from true:
    Web Mercator's are half as long in Oslo.
    """

    def __init__(self, crs: str | None, origin: Origin | None, anchor: Pair) -> None:
        """`anchor` is any point of the site, as it is written."""
        self._crs, self._origin = crs, origin
        self._digits = DEGREE_DIGITS if crs and _system(crs).is_geographic else 2
        if crs:
            longitude, latitude = _moved(_between(crs, WGS_84), np.array(anchor)).tolist()
            if not (abs(latitude) <= 89 and abs(longitude) <= 180):
                raise CoordinateError(f"{list(anchor)} is nowhere in {crs[:40]}; east or longitude comes first")
            self._origin = Origin(latitude=latitude, longitude=longitude)
        turn = np.radians(origin.y_bearing_deg if origin else 0)
        self._to_north = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])

    @property
    def on_the_globe(self) -> bool:
        return self._origin is not None

    def to_metres(self, points: Points, crs: str | None = None) -> Points:
        """From the site's own coordinates, or from those of a file that names its `crs`."""
        if not (crs or self._crs):
            return points
        if not self._origin:
            if _system(str(crs)).is_geographic:
                raise CoordinateError('the points are in degrees, so the site needs crs = "WGS84" or an origin')
            return points
        metres = _moved(_between(crs, self._plane) if crs else self._from_own, points) @ self._to_north.T
        if not np.isfinite(metres).all():
            raise CoordinateError("a point is nowhere near the site; east or longitude comes first")
        return np.asarray(metres)

    def from_metres(self, world: Points) -> Points:
        return _moved(self._from_own, world, inverse=True) if self._crs else world

    def to_degrees(self, world: Points) -> Points:
        """Longitude and latitude, for a site that is `on_the_globe`."""
        return _moved(self._to_globe, world @ self._to_north)

    def to_utm(self, world: Points) -> tuple[int, Points]:
        """The EPSG code of the site's UTM zone, and the points in it."""
        assert self._origin
        code = (32601 if self._origin.latitude >= 0 else 32701) + int((self._origin.longitude + 180) // 6) % 60
        return code, _moved(_between(WGS_84, f"EPSG:{code}"), self.to_degrees(world))

    def place(self, world: Points) -> Place:
        x, y = self.from_metres(world).round(self._digits).tolist()
        longitude, latitude = self.to_degrees(world).round(DEGREE_DIGITS).tolist() if self._origin else (None, None)
        return Place((x, y), latitude, longitude)

    def written(self, world: Points) -> list[str]:
        """An `x,y` for each point, to a millimetre. An unknown one is the comma alone."""
        own, digits = self.from_metres(world).tolist(), self._digits + 1
        return [f"{x:.{digits}f},{y:.{digits}f}" if np.isfinite(x) else "," for x, y in own]

    @property
    def _plane(self) -> str:
        assert self._origin
        return f"+proj=tmerc +lat_0={self._origin.latitude} +lon_0={self._origin.longitude} +datum=WGS84 +units=m"

    @cached_property
    def _from_own(self) -> "Transformer":
        return _between(str(self._crs), self._plane)

    @cached_property
    def _to_globe(self) -> "Transformer":
        return _between(self._plane, WGS_84)


def _system(crs: str) -> "CRS":
    import pyproj  # slow to import, and most sites are in plain metres

    try:
        system = pyproj.CRS(WGS_84 if crs.replace(" ", "").upper() == "WGS84" else crs)
    except pyproj.exceptions.CRSError:
        raise CoordinateError(f'{crs[:40]!r} is no known system; write "WGS84", or like "EPSG:25832"') from None
    if not (system.is_geographic or system.is_projected):
        raise CoordinateError(f"{crs[:40]!r} is no map of the ground")
    return system


def _between(source: str, target: str) -> "Transformer":
    import pyproj

    try:
        return pyproj.Transformer.from_crs(_system(source), _system(target), always_xy=True)
    except pyproj.exceptions.ProjError:
        raise CoordinateError(f"{source[:40]!r} can't be put on the globe") from None


def _moved(transformer: "Transformer", points: Points, inverse: bool = False) -> Points:
    x, y = transformer.transform(points[..., 0], points[..., 1], direction="INVERSE" if inverse else "FORWARD")
    return np.stack([x, y], axis=-1)
