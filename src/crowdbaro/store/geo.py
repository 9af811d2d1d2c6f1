"""Fields and alerts as GeoJSON (RFC 7946) and GeoTIFF, for a GIS."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import tifffile

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.grid import CELL_M, GroundGrid
from crowdbaro.core.readings import ZoneReading
from crowdbaro.messages.types import EventMessage
from crowdbaro.store.history import LAYERS
from crowdbaro.store.past_events import incidents

SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) * CELL_M / 2  # anticlockwise, as GeoJSON asks
TRANSFORMATION, GEO_KEYS, GDAL_METADATA, GDAL_NO_DATA = 34264, 34735, 42112, 42113  # TIFF tags
MODEL_TYPE, RASTER_TYPE, PROJECTED_SYSTEM = 1024, 1025, 3072  # GeoTIFF keys
Feature = dict[str, Any]


def write_geotiff(path: Path, site: Site, grid: GroundGrid, layers: Array) -> None:
    """A band for each of LAYERS, with NaN for unknown. A site that isn't on the globe stays in its own metres."""
    top_left = np.add(grid.origin, [-CELL_M / 2, (grid.shape[0] - 0.5) * CELL_M])
    corners = top_left + np.array([[0, 0], [grid.shape[1], 0], [0, -grid.shape[0]]]) * CELL_M
    keys = [(RASTER_TYPE, 0, 1, 1)]  # a pixel is an area
    if site.coordinates.on_the_globe:
        code, corners = site.coordinates.to_utm(corners)
        keys = [(MODEL_TYPE, 0, 1, 1), *keys, (PROJECTED_SYSTEM, 0, 1, code)]
    matrix = np.eye(4)
    matrix[:2, :2], matrix[:2, 3] = (corners[1:] - corners[0]).T / grid.shape[::-1], corners[0]
    directory = [1, 1, 0, len(keys), *(value for key in keys for value in key)]
    names = "".join(
        f'<Item name="DESCRIPTION" sample="{band}" role="description">{name}</Item>' for band, name in enumerate(LAYERS)
    )
    tags: list[Any] = [
        (TRANSFORMATION, "d", 16, matrix.ravel().tolist(), True),
        (GEO_KEYS, "H", len(directory), directory, True),
        (GDAL_METADATA, "s", 0, f"<GDALMetadata>{names}</GDALMetadata>", True),
        (GDAL_NO_DATA, "s", 0, "nan", True),
    ]
    options: dict[str, Any] = {"photometric": "minisblack", "planarconfig": "separate", "compression": "zlib"}
    tifffile.imwrite(path, layers[:, ::-1].astype(np.float32), extratags=tags, metadata=None, **options)


def write_geojson(path: Path, features: Iterable[Feature]) -> None:
    collection = {"type": "FeatureCollection", "features": list(features)}
    path.write_text(json.dumps(collection, default=lambda time: time.isoformat(), allow_nan=False), "utf-8")


def cell_features(site: Site, grid: GroundGrid, layers: Array) -> Iterator[Feature]:
    """A square for each measured cell."""
    cells = np.flatnonzero(~np.isnan(layers[0]))
    rings = _positions(site, grid.node(cells)[:, None] + SQUARE)
    for ring, values in zip(rings, layers.reshape(len(layers), -1).T[cells].astype(float).round(5), strict=True):
        figures = {
            name: None if np.isnan(value) else value for name, value in zip(LAYERS, values.tolist(), strict=True)
        }
        yield _feature("cell", {"type": "Polygon", "coordinates": [ring]}, figures)


def zone_features(site: Site, readings: Iterable[ZoneReading]) -> Iterator[Feature]:
    areas = site.zone_areas()
    for reading in readings:
        yield _feature("zone", _outline(site, areas[reading.zone]), vars(reading))


def alert_features(site: Site, events: list[EventMessage], recording: bool) -> Iterator[Feature]:
    """Each incident once: at the cell where it began, or else as its whole zone."""
    areas = site.zone_areas()
    for incident in incidents(events):
        first, end = incident[0], next((event for event in incident if event.state == "resolved"), None)
        geometry = _outline(site, areas[first.zone]) if first.zone in areas else None
        if first.where:
            point = first.where if first.longitude is None else (first.longitude, first.latitude)
            geometry = {"type": "Point", "coordinates": point}
        began, ended = (event and (event.t_s if recording else event.time) for event in (first, end))
        level = "critical" if any(event.level == "critical" for event in incident) else "warning"
        figures = {name: getattr(first, name) for name in ("id", "kind", "zone", "value", "text")}
        yield _feature("alert", geometry, figures | {"level": level, "began": began, "ended": ended})


def _outline(site: Site, area: shapely.Polygon) -> Feature:
    ring = np.array(area.exterior.coords)[:: 1 if area.exterior.is_ccw else -1]
    return {"type": "Polygon", "coordinates": [_positions(site, ring)]}


def _positions(site: Site, world: Points) -> list[Any]:
    positions: list[Any] = (
        (site.coordinates.to_degrees(world) if site.coordinates.on_the_globe else world).round(8).tolist()
    )
    return positions


def _feature(layer: str, geometry: Feature | None, properties: dict[str, Any]) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": {"layer": layer, **properties}}
