"""All that is wrong with a site file, at once. A wrong part is set aside, so that the rest is checked too."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.areas import HUB
from crowdbaro.config.site import Site
from crowdbaro.config.sources import source_kind
from crowdbaro.config.text import read_text
from crowdbaro.config.toml import MAX_BYTES, parse_toml
from crowdbaro.core.errors import InputError
from crowdbaro.core.frame import SourceError
from crowdbaro.pipeline.camera_step import check_shape
from crowdbaro.pipeline.division import checked_part
from crowdbaro.pipeline.ingest import open_sources, sampled
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.setup import check_plan, site_model, site_sight, unreadable

NAMED = ("cameras", "zones", "lines", "receivers")
STAND_IN = {"stand-in": {"polygon": [[0, 0], [1, 0], [0, 1]]}}
MAX_PROBLEMS = 200


def problems_of(path: Path, connect: bool = False, more: Sequence[Callable[[Site], object]] = ()) -> list[str]:
    """Files are always opened. With `connect`, live cameras are too. `more` are checks that raise InputError."""
    keys, found = parse_toml(read_text(path, MAX_BYTES), path), list[str]()

    @contextmanager
    def noted() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            found.extend(str(error).splitlines())

    site, set_aside = _sound_part(keys, path, found)
    if site is None:
        return list(dict.fromkeys(found))
    for check in (check_plan, site_model, Site.broker, *more):
        with noted():
            check(site)
    if site.areas:
        with noted():
            site.part(HUB).broker()
    for area in site.areas or [None]:
        with noted():
            # A camera that can't be calibrated stops this short, and the next step names each that can't.
            checked_part(site, area)
        with noted():
            _check_cameras(site.part(area), connect, set_aside, noted)
    return list(dict.fromkeys(found))


def _check_cameras(
    site: Site, connect: bool, set_aside: set[str], noted: Callable[[], AbstractContextManager[None]]
) -> None:
    ground, views = site.ground(), {}
    for name, config in site.cameras.items():
        with noted():
            camera = site_camera(site, name)
            # It may see only zones that were set aside, and that is no fault of its own.
            with suppress(*[InputError] * ("zones" in set_aside)):
                views[name] = site_sight(site, name, camera, ground).view
        with noted():
            source = open_sources(site.model_copy(update={"cameras": {name: config}}))[1][name]
            try:
                if connect or source_kind(config.source) == "file":
                    with closing(sampled(source)) as frames:
                        check_shape(next(frames), config.image_size)
            except SourceError as error:
                raise unreadable(site, name, error) from None
    complete = len(views) == len(site.cameras) and "cameras" not in set_aside  # else a wrong one may see it
    if views and complete and "stand-in" not in site.zones:
        Monitor(site, views)


def _sound_part(given: dict[str, Any], path: Path, found: list[str]) -> tuple[Site | None, set[str]]:
    """The site without the keys that are wrong, and the tables from which some were set aside."""
    keys, set_aside = deepcopy(given), set[str]()
    while len(found) < MAX_PROBLEMS:
        try:
            return Site.from_keys(keys, path), set_aside
        except InputError as error:
            found += (lines := str(error).splitlines())
        before = deepcopy(keys)
        set_aside.update(_set_aside(keys, line.removeprefix(f"{path}: ")) for line in lines)
        if keys == before:
            break
        if not keys.get("zones"):
            keys = {key: value for key, value in keys.items() if key not in ("crs", "walkable", "walls", "lines")}
            keys["zones"] = STAND_IN
    return None, set_aside


def _set_aside(keys: dict[str, Any], problem: str) -> str:
    """Take out what a problem names, and say which table that was in."""
    table = re.split(r"[:.\[]", problem)[0]
    if table in NAMED and isinstance(named := keys.get(table), dict):
        names = [name for name in named if problem.startswith((f"{table}.{name}.", f"{table}.{name}:"))]
        if names:
            del named[max(names, key=len)]
            if table != "receivers":  # what refers to it is no further problem
                keys.pop("areas", None)
            if table == "zones":
                keys.pop("receivers", None)
            return table
    for key in [table, *(keys.keys() - Site.model_fields.keys())]:
        keys.pop(key, None)
    keys.setdefault("name", "unnamed")
    return table
