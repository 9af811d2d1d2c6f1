"""Other programs' points: QGIS's georeferencer, OpenDroneMap's ground control, a plain table, and a homography."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from crowdbaro.config.rows import column_order, read_rows
from crowdbaro.config.text import read_text
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.errors import InputError

MAX_BYTES = 1_000_000
HEAD = 2000  # characters, in which a heading is looked for
QGIS_COLUMNS = {"mapX": "mapx", "mapY": "mapy", "pixelX": "pixelx|sourcex", "pixelY": "pixely|sourcey", "on": "enable"}
NEAREST = 5  # a homography's points are taken no further off than this many times the picture's nearest corner


@dataclass(frozen=True, eq=False)
class PointFile:
    pixels: Points
    world: Points  # (n, 3), in `crs`
    crs: str | None = None  # None: the site's own coordinates
    images: tuple[str, ...] = ()  # the picture of each point, where a file covers several


def read_points(path: Path) -> PointFile:
    text = read_text(path, MAX_BYTES)
    if re.search(r"\bmapx\b", text, re.IGNORECASE):
        return _qgis(text, path)
    if re.match(r"(\s*#.*\n)*\s*(wgs84 utm|epsg:|\+proj)", text, re.IGNORECASE):
        return _ground_control(text, path)
    for names in ("uvxyz", "uvxy"):
        columns = {name: f"([a-z]+[ _])?{name}" for name in names}
        if any(column_order(line.lower(), columns) for line in text[:HEAD].splitlines()):
            break
    else:
        raise InputError(f"{path}: a table of points needs a heading line that names u, v, x and y")
    _, rows = _rows(text, path, columns)
    return PointFile(rows[:, :2], np.pad(rows[:, 2:], ((0, 0), (0, 5 - len(names)))))


def read_homography(path: Path, image_size: tuple[int, int], rows_first: bool, to_pixels: bool) -> PointFile:
    """Points on the ground, spread over the picture, that a 3×3 matrix between pixels and metres gives."""
    matrix = np.linalg.inv(read_matrix(path)) if to_pixels else read_matrix(path)
    pixels = np.stack(np.meshgrid(*[np.linspace(0.02, 0.98, 6)] * 2), axis=-1).reshape(-1, 2) * image_size
    given = np.column_stack([pixels[:, ::-1] if rows_first else pixels, np.ones(len(pixels))])
    rays = given @ matrix.T
    nearness = rays[:, 2] * np.sign(rays[pixels[:, 1].argmax() + 3, 2])  # the bottom of a picture is ground
    near = nearness > nearness.max() / NEAREST
    return PointFile(pixels[near], np.pad(rays[near, :2] / rays[near, 2:], ((0, 0), (0, 1))))


def read_matrix(path: Path) -> Array:
    _, matrix = _rows(re.sub(r"[\[\]]", " ", read_text(path, MAX_BYTES)), path, dict.fromkeys("abc", "$^"))
    if len(matrix) != 3 or np.linalg.cond(matrix) > 1e15:
        raise InputError(f"{path}: a homography is three rows of three numbers, and can be inverted")
    return matrix


def _qgis(text: str, path: Path) -> PointFile:
    stated = re.search(r"^#CRS: *(.*)$", text, re.MULTILINE)
    _, rows = _rows(text.replace(stated[0], "") if stated else text, path, QGIS_COLUMNS)
    rows = rows[rows[:, 4] != 0]
    # QGIS counts rows downwards from 0 as negative.
    return PointFile(rows[:, 2:4] * [1, -1], np.pad(rows[:, :2], ((0, 0), (0, 1))), (stated and stated[1]) or None)


def _ground_control(text: str, path: Path) -> PointFile:
    (_, crs), *lines = (
        (number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()[:1] not in "#"
    )
    if utm := re.fullmatch(r"wgs84 utm (\d+) ?([ns])", crs.lower()):
        crs = f"EPSG:{(32600 if utm[2] == 'n' else 32700) + int(utm[1])}"
    rows, images = np.zeros((len(lines), 4)), []
    for row, (number, line) in zip(rows, lines, strict=True):
        try:
            x, y, _, u, v, image, *_ = line.split()  # heights are above the sea, and the points lie on the ground
            row[:] = np.asarray_chkfinite([u, v, x, y], float)
        except ValueError:
            raise InputError(f"{path}: line {number}: expected x y z u v picture, not {line[:60]!r}") from None
        images.append(image)
    return PointFile(rows[:, :2], np.pad(rows[:, 2:], ((0, 0), (0, 1))), crs, tuple(images))


def _rows(text: str, path: Path, columns: dict[str, str]) -> tuple[str, Array]:
    return read_rows(io.BytesIO(text.encode()), path, columns)
