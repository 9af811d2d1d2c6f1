"""The site file. docs/site-file.md describes every key."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

import shapely
from pydantic import AfterValidator, Field, PositiveInt, PrivateAttr, model_validator

from crowdbaro.config.rules import Rules
from crowdbaro.config.sources import source_kind
from crowdbaro.config.toml import Table, read_toml
from crowdbaro.core.errors import InputError
from crowdbaro.core.ground import Ground

MAX_CAMERAS = 500
MAX_ZONES = 2000
MAX_CORNERS = 10_000
MAX_POINTS = 1000
MAX_AREA_M2 = 1_000_000  # of the box around all zones
MAX_SPAN_M = 10_000
MAX_IMAGE_SIDE = 16_384

EngineName = Literal["auto", "openvino", "tensorrt", "cuda", "onnxruntime"]
IngestName = Literal["auto", "gstreamer", "pyav"]


def _check_name(name: str) -> str:
    # Names become parts of MQTT topics and URLs, and cells in a CSV file.
    if not (re.fullmatch(r"\w[^/+#]{0,63}", name) and name.isprintable()):
        raise ValueError("a name is up to 64 characters, starts with a letter or a digit, and has no '/', '+' or '#'")
    return name


def _check_polygon(corners: list[tuple[float, float]]) -> list[tuple[float, float]]:
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"a polygon needs 3 to {MAX_CORNERS} corners, and this has {len(corners)}")
    if not shapely.Polygon(corners).is_valid:
        raise ValueError("the polygon crosses itself or has no area; list its corners in order around it")
    return corners


def _check_broker_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0 and "@" not in parts.path
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(
            "expected mqtt://[user:password@]host[:port] or mqtts://..., with the password percent-encoded"
        )
    return url


Name = Annotated[str, AfterValidator(_check_name)]
Polygon = Annotated[list[tuple[float, float]], AfterValidator(_check_polygon)]
Side = Annotated[PositiveInt, Field(le=MAX_IMAGE_SIDE)]


class Point(Table):
    pixel: tuple[float, float]
    world: Annotated[list[float], Field(min_length=2, max_length=3)]


class CameraConfig(Table):
    source: Annotated[str, Field(min_length=1, repr=False)]
    image_size: tuple[Side, Side]
    points: Annotated[list[Point], Field(max_length=MAX_POINTS)]

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        if len(self.points) < 4:
            raise ValueError(f"four or more points are needed, and there are {len(self.points)}")
        return self


class Zone(Table):
    polygon: Polygon
    alerts: Rules = Rules()


class Mqtt(Table):
    url: Annotated[str, AfterValidator(_check_broker_url)] | None = Field(default=None, repr=False)


class Site(Table):
    name: Name
    walkable: Annotated[list[Polygon], Field(min_length=1)] | None = None
    head_height_m: Annotated[float, Field(ge=0, le=3)] = 1.7
    model: str = "csrnet-lite"
    engine: EngineName = "auto"
    ingest: IngestName = "auto"
    cameras: Annotated[dict[Name, CameraConfig], Field(max_length=MAX_CAMERAS)] = {}
    zones: Annotated[dict[Name, Zone], Field(min_length=1, max_length=MAX_ZONES)]
    alerts: Rules = Rules()
    mqtt: Mqtt = Mqtt()
    _path: Path = PrivateAttr(Path("site.toml"))

    @classmethod
    def load(cls, path: Path) -> "Site":
        site = read_toml(path, cls)
        site._path = path
        return site

    @property
    def folder(self) -> Path:
        return self._path.parent

    def error(self, place: str, cause: object) -> InputError:
        return InputError(f"{self._path}: {place}: {cause}")

    def source(self, camera: str) -> str:
        """A camera's source, with a file's path made absolute."""
        source = self.cameras[camera].source
        return str((self.folder / source).absolute()) if source_kind(source) == "file" else source

    def rules(self, zone: str) -> Rules:
        return self.alerts.overridden_by(self.zones[zone].alerts)

    def ground(self) -> Ground:
        return Ground(self._zone_areas(), self._walkable_area())

    def _zone_areas(self) -> dict[str, shapely.Polygon]:
        return {name: shapely.Polygon(zone.polygon) for name, zone in self.zones.items()}

    def _walkable_area(self) -> shapely.Geometry | None:
        return shapely.union_all([shapely.Polygon(corners) for corners in self.walkable]) if self.walkable else None

    @model_validator(mode="after")
    def _check_zones(self) -> Self:
        areas, walkable = self._zone_areas(), self._walkable_area()
        west, south, east, north = shapely.total_bounds(list(areas.values()))
        width, depth = east - west, north - south
        if width * depth > MAX_AREA_M2 or max(width, depth) > MAX_SPAN_M:
            raise ValueError(
                f"zones: they span {width:.0f} by {depth:.0f} m, past the limit of 1 km² or 10 km; are they in metres?"
            )
        for name, area in areas.items():
            if (area if walkable is None else area & walkable).area < 0.25:
                raise ValueError(f"zones.{name}.polygon: less than 0.25 m² of it is walkable ground; is it in metres?")
            rules = self.rules(name)
            for kind, rule in (("pressure", rules.pressure), ("density", rules.density)):
                if rule.critical < rule.warning:
                    raise ValueError(
                        f"zones.{name}: alerts.{kind}.critical ({rule.critical:g}) is below its warning level"
                    )
        return self
