"""The part of a site file that the setup page edits, and how its changes go back into the file's own text.

A draft is in the metres that the site is measured in. It names cameras' sources and the plan's file only by tickets
that the service hands out, so no page can make the service open a path or run a pipeline.
"""

from collections.abc import Mapping, MutableMapping
from typing import Annotated, Any, Literal

import numpy as np
import tomlkit
from pydantic import Field, PositiveFloat

from crowdbaro.config.cameras import MAX_MASKS, MAX_POINTS, Point, Side
from crowdbaro.config.site import MAX_CAMERAS, MAX_ZONES, Site
from crowdbaro.config.toml import Table
from crowdbaro.config.values import Name, Pair, Polygon
from crowdbaro.core.errors import InputError

DENSITIES = {"standing": (4, 5), "walkway": (2, 3)}
NEW_FILE = "# Written by `crowdbaro setup`. It may be edited, and comments in it are kept.\n"


class CameraDraft(Table):
    ticket: str
    image_size: tuple[Side, Side]
    points: Annotated[list[Point], Field(max_length=MAX_POINTS)] | None = []  # None: calibrated in another way
    masks: Annotated[list[Polygon], Field(max_length=MAX_MASKS)] = []


class ZoneDraft(Table):
    polygon: Polygon
    instruction: str = ""
    use: Literal["standing", "walkway"] | None = None  # None: it has density levels of its own


class PlanDraft(Table):
    ticket: str
    top_left: Pair
    size_m: tuple[PositiveFloat, PositiveFloat]


class Draft(Table):
    name: Name = "my-site"
    plan: PlanDraft | None = None
    cameras: Annotated[dict[Name, CameraDraft], Field(max_length=MAX_CAMERAS)] = {}
    zones: Annotated[dict[Name, ZoneDraft], Field(max_length=MAX_ZONES)] = {}
    walls: Annotated[list[Polygon], Field(max_length=MAX_ZONES)] = []


def draft_of(site: Site | None) -> Draft:
    """What the site already has gets the tickets `camera:NAME` and `plan`."""
    if site is None:
        return Draft()

    def metres(written: object) -> Any:
        return site.metres(written).round(4).tolist()

    cameras, zones, uses = {}, {}, {levels: use for use, levels in DENSITIES.items()}
    for name, camera in site.cameras.items():
        points = [Point(pixel=each.pixel, world=metres(each.world[:2]) + each.world[2:]) for each in camera.points]
        cameras[name] = CameraDraft(
            ticket=f"camera:{name}", image_size=camera.image_size, points=points or None, masks=camera.masks
        )
    for name, zone in site.zones.items():
        rule = site.rules(name).density
        use: Any = uses.get((rule.warning, rule.critical))  # type: ignore[arg-type]
        zones[name] = ZoneDraft(polygon=metres(zone.polygon), instruction=zone.instruction or "", use=use)
    plan = PlanDraft(ticket="plan", top_left=metres(site.plan.top_left), size_m=site.plan.size_m) if site.plan else None
    return Draft(name=site.name, plan=plan, cameras=cameras, zones=zones, walls=list(map(metres, site.walls)))


def edited(text: str, site: Site | None, draft: Draft, tickets: Mapping[str, str]) -> str:
    """`text`, which is `site`'s, with only what the draft changes written into it."""
    document, before = tomlkit.parse(text or NEW_FILE), draft_of(site)

    def written(metres: object) -> Any:
        points = np.array(metres, float)
        return (site.coordinates.from_metres(points).round(8) if site and site.crs else points.round(3)).tolist()

    def stands_for(ticket: str) -> str:
        if ticket not in tickets:
            raise InputError("a camera or the plan is no longer known, as after a restart; add it again")
        return tickets[ticket]

    def keys_of(part: Table | None) -> dict[str, Any]:
        if isinstance(part, CameraDraft):
            points = [
                {"pixel": list(each.pixel), "world": written(each.world[:2]) + each.world[2:]}
                for each in part.points or []
            ]
            masks = [np.round(mask, 1).tolist() for mask in part.masks]
            return {
                "source": stands_for(part.ticket),
                "image_size": list(part.image_size),
                "points": points,
                "masks": masks,
            }
        if isinstance(part, ZoneDraft):
            return {"polygon": written(part.polygon), "instruction": part.instruction}
        if isinstance(part, PlanDraft):
            size_m = np.round(part.size_m, 3).tolist()
            return {"image": stands_for(part.ticket), "top_left": written(part.top_left), "size_m": size_m}
        return {}

    def top(whole: Draft) -> dict[str, Any]:
        return {"name": whole.name, "walls": list(map(written, whole.walls))}

    _update(document, top(before) if site else {}, top(draft))
    if draft.plan:
        _update(_table(document, "plan"), keys_of(before.plan), keys_of(draft.plan))
    else:
        document.pop("plan", None)
    for key in ("cameras", "zones"):
        old, new = getattr(before, key), getattr(draft, key)
        for name in old.keys() - new.keys():
            del document[key][name]
        for name, part in new.items():
            if part != old.get(name):
                _update(_table(document, key, name), keys_of(old.get(name)), keys_of(part))
    usual = (site.alerts.density.warning, site.alerts.density.critical) if site else DENSITIES["standing"]
    for name, zone in draft.zones.items():
        if zone.use and (zone.use != before.zones[name].use if name in before.zones else DENSITIES[zone.use] != usual):
            levels = dict(zip(("warning", "critical"), DENSITIES[zone.use], strict=True))
            _update(_table(document, "zones", name, "alerts", "density"), {}, levels)
    return tomlkit.dumps(document)


def _table(parent: Any, *path: str) -> Any:
    for depth, key in enumerate(path, 1):
        if key not in parent:
            inline = isinstance(parent, tomlkit.items.InlineTable)
            parent[key] = tomlkit.inline_table() if inline else tomlkit.table(is_super_table=depth < len(path))
        parent = parent[key]
    return parent


def _update(table: MutableMapping[str, Any], old: dict[str, Any], new: dict[str, Any]) -> None:
    for key, value in new.items():
        if value == old.get(key):
            continue
        if not value:
            table.pop(key, None)
        elif key in ("points", "masks", "walls"):
            if key not in table:
                table[key] = tomlkit.array().multiline(True)
            _update_list(table[key], list(old.get(key) or []), value)
        else:
            table[key] = value


def _update_list(items: Any, old: list[Any], new: list[Any]) -> None:
    """Item by item, so that a comment beside one that stays also stays."""
    for index in reversed(range(len(old))):
        if len(old) > len(new) and old[index] not in new:
            del items[index], old[index]
    for index, value in enumerate(new):
        item = value
        if isinstance(value, dict) and not isinstance(items, tomlkit.items.AoT):
            (item := tomlkit.inline_table()).update(value)
        if index >= len(old):
            items.append(item)
        elif value != old[index]:
            items[index] = item
    while len(items) > len(new):
        del items[len(items) - 1]
