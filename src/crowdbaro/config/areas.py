"""The site file's `[areas]` tables: the parts of a site that run on machines of their own."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import AfterValidator, Field

from crowdbaro.config.toml import Table

HUB = "hub"
MEMBERS = ("cameras", "zones", "lines")


def _check_name(name: str) -> str:
    # It becomes a part of Kubernetes objects' names.
    if name == HUB or not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,22}[a-z0-9])?", name):
        raise ValueError(f"an area's name is up to 24 small letters, digits and inner hyphens, and not '{HUB}'")
    return name


AreaName = Annotated[str, AfterValidator(_check_name)]


class Area(Table):
    cameras: Annotated[list[str], Field(min_length=1)]
    zones: Annotated[list[str], Field(min_length=1)]
    lines: list[str] = []
    url: Annotated[str, Field(pattern=r"^https?://[^\s@]+$", max_length=500)] | None = None  # of its own page


def check_division(areas: Mapping[str, Area], members: Mapping[str, Collection[str]]) -> None:
    """Each camera, zone and line is in one area. One that is in none would go unwatched."""
    if HUB in members["zones"]:
        raise ValueError(f"zones.{HUB}: in a site with areas, that name is the hub's")
    for table in MEMBERS:
        owners: dict[str, str] = {}
        for area, listed in areas.items():
            for name in getattr(listed, table):
                if name not in members[table]:
                    raise ValueError(f"areas.{area}.{table}: '{name[:64]}' is not in [{table}]")
                if owners.setdefault(name, area) != area:
                    raise ValueError(f"areas.{area}.{table}: '{name}' is in the area '{owners[name]}' too")
        if left := [name for name in members[table] if name not in owners]:
            raise ValueError(f"areas: {table}.{left[0]} is in none; list it in one, or run `crowdbaro areas --write`")
