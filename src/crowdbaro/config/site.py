"""The site file. docs/site-file.md describes every key."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
from pydantic import AfterValidator, Field, PositiveFloat, PrivateAttr, ValidationInfo, model_validator

from crowdbaro.config.areas import HUB, MEMBERS, Area, AreaName, check_division
from crowdbaro.config.cameras import CameraConfig
from crowdbaro.config.coordinates import Coordinates, Origin
from crowdbaro.config.mqtt import Mqtt, Target
from crowdbaro.config.receivers import MAX_RECEIVERS, Receiver
from crowdbaro.config.rules import Rules
from crowdbaro.config.secrets import WithPassword
from crowdbaro.config.sources import source_kind, with_password
from crowdbaro.config.text import read_text
from crowdbaro.config.toml import MAX_BYTES, Table, checked, parse_toml
from crowdbaro.config.values import Name, Pair, Polygon
from crowdbaro.core.arrays import Points
from crowdbaro.core.errors import InputError
from crowdbaro.core.ground import MARGIN_M, Ground

MAX_CAMERAS = 2000
MAX_ZONES = 2000
MAX_AREA_M2 = 1_000_000  # of the box around all zones and lines
MAX_OVERLAP = 4  # times that area, over all zones
MAX_SPAN_M = 10_000
MAX_AREAS = 500
MAX_DIVIDED_SPAN_M = 50_000
LEAST_M = 0.25  # of a line, and in m² of a zone

EngineName = Literal["auto", "openvino", "tensorrt", "cuda", "torch", "onnxruntime"]
IngestName = Literal["auto", "gstreamer", "pyav"]


def _check_plan(image: str) -> str:
    if not image.lower().endswith((".png", ".jpg", ".jpeg", ".webp")):
        raise ValueError("a plan is a PNG, JPEG or WebP file")
    return image


def _too_large(shapes: list[shapely.Geometry], divided: bool = False) -> str | None:
    """For one grid; or, where they are `divided` into areas, for one map."""
    west, south, east, north = shapely.total_bounds(shapes)
    width, depth = east - west, north - south
    span = f"they span {width:.0f} by {depth:.0f} m, past the limit of"
    if divided:
        return f"{span} 50 km" if max(width, depth) > MAX_DIVIDED_SPAN_M else None
    if width * depth > MAX_AREA_M2 or max(width, depth) > MAX_SPAN_M:
        return f"{span} 1 km² or 10 km"
    if shapely.area(shapely.envelope(shapes)).sum() > MAX_OVERLAP * MAX_AREA_M2:
        return f"the boxes around them add up to more than the limit of {MAX_OVERLAP} km²"
    return None


class Zone(Table):
    polygon: Polygon
    instruction: Annotated[str, Field(max_length=500)] | None = None
    faces: str | None = None  # one of the site's targets
    alerts: Rules = Rules()


class Line(Table):
    ends: tuple[Pair, Pair]


class Plan(Table):
    image: Annotated[str, AfterValidator(_check_plan)]
    top_left: Pair
    size_m: tuple[PositiveFloat, PositiveFloat]


class Clips(Table):
    enabled: bool = False
    keep_hours: Annotated[float, Field(gt=0, le=24 * 365)] = 72


class Site(Table):
    name: Name
    crs: Annotated[str, Field(min_length=1, max_length=5000)] | None = None
    origin: Origin | None = None
    walkable: Annotated[list[Polygon], Field(min_length=1)] | None = None
    walls: Annotated[list[Polygon], Field(max_length=MAX_ZONES)] = []
    plan: Plan | None = None
    head_height_m: Annotated[float, Field(ge=0, le=3)] = 1.7
    model: str = "csrnet-lite"
    engine: EngineName = "auto"
    ingest: IngestName = "auto"
    cameras: Annotated[dict[Name, CameraConfig], Field(max_length=MAX_CAMERAS)] = {}
    zones: Annotated[dict[Name, Zone], Field(min_length=1, max_length=MAX_ZONES)]
    lines: Annotated[dict[Name, Line], Field(max_length=MAX_ZONES)] = {}
    targets: dict[Name, Pair] = {}
    alerts: Rules = Rules()
    acknowledge_within_s: PositiveFloat = 60
    keep_history_days: Annotated[float, Field(gt=0, le=36_500)] = 30
    keep_events_days: Annotated[float, Field(gt=0, le=36_500)] = 3650
    clips: Clips = Clips()
    mqtt: Mqtt = Mqtt()
    receivers: Annotated[dict[Name, Receiver], Field(max_length=MAX_RECEIVERS)] = {}
    areas: Annotated[dict[AreaName, Area], Field(max_length=MAX_AREAS)] = {}
    _path: Path = PrivateAttr(Path("site.toml"))
    _area: str | None = PrivateAttr(None)
    _elsewhere: frozenset[str] = PrivateAttr(frozenset())

    @classmethod
    def load(cls, path: Path) -> "Site":
        return cls.parse(read_text(path, MAX_BYTES), path)

    @classmethod
    def parse(cls, text: str, path: Path, in_progress: bool = False) -> "Site":
        """In a site that is `in_progress`, areas and receivers aren't held against its cameras and zones."""
        return cls.from_keys(parse_toml(text, path), path, in_progress)

    @classmethod
    def from_keys(cls, keys: object, path: Path, in_progress: bool = False) -> "Site":
        site = checked(keys, cls, path, context={"in_progress": True} if in_progress else None)
        site._path = path
        return site

    @property
    def folder(self) -> Path:
        return self._path.parent

    @property
    def area(self) -> str | None:
        """The `part` of a site that this is."""
        return self._area

    @property
    def full_name(self) -> str:
        return f"{self.name}/{self._area}" if self._area else self.name

    @property
    def zones_elsewhere(self) -> frozenset[str]:
        return self._elsewhere

    def part(self, area: str | None) -> "Site":
        """One area as a site of its own, or the whole as the hub sees it. With no area, the site itself."""
        if area is None:
            return self
        if not self.areas:
            raise self.error("areas", "there are none; `crowdbaro areas --write` divides the site")
        if area != HUB and area not in self.areas:
            raise self.error("areas", f"there is no '{area}'; the site has {', '.join(list(self.areas)[:10])}")
        own: dict[str, Any] = {}
        if listed := self.areas.get(area):
            own = {table: {name: getattr(self, table)[name] for name in getattr(listed, table)} for table in MEMBERS}
            own["areas"] = {}
        part = self.model_copy(update=own)
        part._area, part._elsewhere = area, frozenset(self.zones.keys() - part.zones.keys())
        vars(part).pop("coordinates", None)  # its plane is its own, as it will be when its history is read
        return part

    def area_with(self, table: str, name: str) -> str | None:
        """The area that a camera, a zone or a line is in."""
        return next((area for area, listed in self.areas.items() if name in getattr(listed, table)), None)

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.crs, self.origin, next(iter(self.zones.values())).polygon[0])

    def error(self, place: str, cause: object) -> InputError:
        return InputError(f"{self._path}: {place}: {cause}")

    def source(self, camera: str) -> str:
        """A camera's source, with a file's path made absolute, and its password put in."""
        config = self.cameras[camera]
        try:
            source = with_password(config.source, config.password(self.folder))
        except InputError as error:
            raise InputError(f"{self._path}: cameras.{camera}.{error}") from None
        return str((self.folder / source).absolute()) if source_kind(source) == "file" else source

    def broker(self) -> Target | None:
        """None for the embedded one."""
        if self._area and not self.mqtt.url:
            raise self.error("mqtt.url", "areas and their hub share a broker, so the site must name one")
        try:
            return self.mqtt.target(self.folder)
        except InputError as error:
            raise InputError(f"{self._path}: mqtt.{error}") from None

    def public(self) -> dict[str, Any]:
        """The keys that were given, without any address: those may hold passwords."""
        keys = self.model_dump(mode="json", exclude_unset=True, exclude={"mqtt", "receivers", "areas"})
        for camera in keys.get("cameras", {}).values():
            camera["source"] = source_kind(camera["source"])
            for key in WithPassword.model_fields:
                camera.pop(key, None)
        return keys

    def rules(self, zone: str) -> Rules:
        return self.alerts.overridden_by(self.zones[zone].alerts)

    def ground(self) -> Ground:
        areas, lines = self.zone_areas(), self.line_shapes()
        if problem := _too_large([*areas.values(), *lines.values()]):
            raise self.error("zones", f"{problem}; run each area by itself, with --area")
        faced = {name: self.metres(self.targets[zone.faces]) for name, zone in self.zones.items() if zone.faces}
        return Ground(areas, self.walkable_area(), lines, faced)

    def metres(self, written: object) -> Points:
        return self.coordinates.to_metres(np.array(written, float))

    def zone_areas(self) -> dict[str, shapely.Polygon]:
        return {name: shapely.Polygon(self.metres(zone.polygon)) for name, zone in self.zones.items()}

    def line_shapes(self) -> dict[str, shapely.LineString]:
        return {name: shapely.LineString(self.metres(line.ends)) for name, line in self.lines.items()}

    def walkable_area(self) -> shapely.Geometry | None:
        """None where people can stand anywhere."""
        if not (self.walkable or self.walls):
            return None
        walkable, walls = (
            shapely.union_all([shapely.Polygon(self.metres(corners)) for corners in polygons])
            for polygons in (self.walkable or [], self.walls)
        )
        around = shapely.GeometryCollection([*self.zone_areas().values(), *self.line_shapes().values()]).envelope
        return (walkable if self.walkable else around.buffer(3 * MARGIN_M)) - walls

    @model_validator(mode="after")
    def _check_names(self, info: ValidationInfo) -> Self:
        if info.context:
            return self
        if self.areas:
            check_division(self.areas, {table: getattr(self, table) for table in MEMBERS})
        for name, receiver in self.receivers.items():
            if unknown := [zone for zone in receiver.zones or () if zone not in self.zones]:
                raise ValueError(f"receivers.{name}.zones: '{unknown[0][:64]}' is not in [zones]")
        return self

    @model_validator(mode="after")
    def _check_ground(self, info: ValidationInfo) -> Self:
        if self.crs and self.origin:
            raise ValueError("give crs or origin, not both: origin is for a site in local metres")
        areas, lines, walkable = self.zone_areas(), self.line_shapes(), self.walkable_area()
        problems = {"zones": _too_large([*areas.values(), *lines.values()], bool(self.areas or info.context))}
        for name, each in () if info.context else self.areas.items():
            problems[f"areas.{name}"] = _too_large([*map(areas.get, each.zones), *map(lines.get, each.lines)])
        for place, problem in problems.items():
            if problem:
                raise ValueError(f"{place}: {problem}; are they in metres?")
        for name, area in areas.items():
            if (area if walkable is None else area & walkable).area < LEAST_M:
                raise ValueError(
                    f"zones.{name}.polygon: less than {LEAST_M} m² of it is walkable ground; is it in metres? "
                    'For degrees, set crs = "WGS84"'
                )
        for name, line in lines.items():
            if (line if walkable is None else line & walkable.buffer(0.01)).length < LEAST_M:
                raise ValueError(f"lines.{name}.ends: less than {LEAST_M} m of it is on walkable ground")
        return self

    @model_validator(mode="after")
    def _check_alerts(self) -> Self:
        for name, zone in self.zones.items():
            if zone.faces is not None and zone.faces not in self.targets:
                raise ValueError(f"zones.{name}.faces: '{zone.faces}' is not in [targets]")
            for kind, rule in self.rules(name).levelled().items():
                if rule.critical < rule.warning:
                    raise ValueError(
                        f"zones.{name}: alerts.{kind}.critical ({rule.critical:g}) is below its warning level"
                    )
        return self
