"""Checked values that several tables of the site file hold."""

import re
from typing import Annotated

import shapely
from pydantic import AfterValidator

MAX_CORNERS = 10_000
Pair = tuple[float, float]


def _check_name(name: str) -> str:
    # Names become parts of MQTT topics and URLs, and cells in a CSV file.
    if not (re.fullmatch(r"\w[^/+#]{0,63}", name) and name.isprintable()):
        raise ValueError("a name is up to 64 characters, starts with a letter or a digit, and has no '/', '+' or '#'")
    return name


def _check_polygon(corners: list[Pair]) -> list[Pair]:
    if not 3 <= len(corners) <= MAX_CORNERS:
        raise ValueError(f"a polygon needs 3 to {MAX_CORNERS} corners, and this has {len(corners)}")
    if not shapely.Polygon(corners).is_valid:
        raise ValueError("the polygon crosses itself or has no area; list its corners in order around it")
    return corners


Name = Annotated[str, AfterValidator(_check_name)]
Polygon = Annotated[list[Pair], AfterValidator(_check_polygon)]
