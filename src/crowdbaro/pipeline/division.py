"""Divide a site into areas, so that cameras that see the same zone or line stay together."""

import math
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
import shapely

from crowdbaro.calibration.site_cameras import site_camera
from crowdbaro.config.areas import HUB, MEMBERS, Area
from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Points
from crowdbaro.core.errors import InputError
from crowdbaro.core.grid import GroundGrid
from crowdbaro.core.ground import STRIP_M
from crowdbaro.pipeline.sight import Reach

MOST_APART_M = 500  # in one area, whose grid also covers the ground between its zones
Member = tuple[str, str]  # a table of the site file, and a name in it


def checked_part(site: Site, area: str | None) -> Site:
    """What one service runs: an area, or without one the whole site."""
    if area is None:
        return site
    if area == HUB:
        raise site.error("areas", "the hub is no area; `crowdbaro hub` runs it")
    part = site.part(area)
    if problems := list(crossings(site, area)):
        raise InputError("\n".join(problems))
    return part


def crossings(site: Site, area: str) -> Iterator[str]:
    """Ground that an area's cameras see and another area has. Split so, it would lose a camera unnoticed."""
    for camera, seen in _seen(site, site.areas[area].cameras):
        for table, name in seen:
            if name not in getattr(site.areas[area], table):
                cause = f"it sees {table}.{name}, which is in another area; put them in one, or mask that ground"
                yield str(site.error(f"cameras.{camera}", cause))


def divided(site: Site, most_cameras: int) -> dict[str, Area]:
    """What is in an area already stays there if it can, since each area has a history of its own."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and a running service has no use for it

    before = site.areas
    groups = DisjointSet([(table, name) for table in MEMBERS for name in getattr(site, table)])
    for camera, seen in _seen(site, site.cameras):
        for member in seen:
            groups.merge(("cameras", camera), member)
    owners = {
        (table, name): area for area, each in before.items() for table in MEMBERS for name in getattr(each, table)
    }
    members: dict[str, set[Member]] = {name: set() for name in before}
    unplaced = []
    for group in groups.subsets():
        table, name = min(group)
        if len(group) == 1 or table != "cameras":
            cause = "it sees no zone" if table == "cameras" else "no camera sees it"
            raise site.error(f"{table}.{name}", f"{cause} near enough to measure")
        if held := [owners[member] for member in sorted(group) if member in owners]:
            members[max(held, key=held.count)] |= group
        else:
            unplaced.append(group)
    # A line that shares no camera with a zone can't run alone.
    lone = [group for group in unplaced if not _count(group, "zones")]
    names = (name for number in range(1, len(groups) + len(before) + 1) if (name := f"a{number}") not in before)
    members |= zip(names, _packed(site, [each for each in unplaced if each not in lone], most_cameras), strict=False)
    members = {name: group for name, group in members.items() if group}
    for group in lone:
        min(members.values(), key=lambda other: np.linalg.norm(_middle(site, other) - _middle(site, group))).update(
            group
        )
    return {
        name: Area(
            **{table: [each for each in getattr(site, table) if (table, each) in group] for table in MEMBERS},
            url=before[name].url if name in before else None,
        )
        for name, group in members.items()
    }


def _packed(site: Site, groups: list[set[Member]], most_cameras: int) -> list[set[Member]]:
    """Neighbours go together: the ground is halved along its longer side until each piece is small enough."""
    sizes = np.array([_count(group, "cameras") for group in groups])
    middles = np.array([_middle(site, group) for group in groups])
    if len(groups) <= 1 or (sizes.sum() <= most_cameras and np.ptp(middles, axis=0).max() <= MOST_APART_M):
        return [set[Member]().union(*groups)] if groups else []
    order = np.lexsort(middles.T[np.argsort(np.ptp(middles, axis=0))])
    if half := math.ceil(sizes.sum() / most_cameras) // 2 * most_cameras:
        cut = np.searchsorted(sizes[order].cumsum(), half, side="right").clip(1, len(groups) - 1)
    else:  # they are few enough, and too far apart
        cut = np.linalg.norm(np.diff(middles[order], axis=0), axis=1).argmax() + 1
    return [each for side in np.split(order, [cut]) for each in _packed(site, [groups[i] for i in side], most_cameras)]


def _count(group: set[Member], table: str) -> int:
    return sum(own == table for own, _ in group)


def _middle(site: Site, group: set[Member]) -> Points:
    corners = [site.zones[name].polygon[0] for table, name in group if table == "zones"]
    return np.asarray(
        site.metres(corners + [site.lines[name].ends[0] for table, name in group if table == "lines"]).mean(axis=0)
    )


def _seen(site: Site, cameras: Iterable[str]) -> Iterator[tuple[str, list[Member]]]:
    """It needs no grid of the whole site, which may be too large for one."""
    shapes = {("zones", name): area for name, area in site.zone_areas().items()}
    shapes |= {("lines", name): line.buffer(STRIP_M / 2, cap_style="flat") for name, line in site.line_shapes().items()}
    members, index = list(shapes), shapely.STRtree(list(shapes.values()))

    @cache
    def nodes(member: Member) -> Points:
        every = GroundGrid.around(shapes[member], 0).nodes().reshape(-1, 2)
        return np.vstack(
            [every[shapely.intersects_xy(shapes[member], every)], shapes[member].point_on_surface().coords]
        )

    for name in cameras:
        reach = Reach(site_camera(site, name), site.head_height_m, site.cameras[name].masks)
        near = [members[number] for number in sorted(index.query(reach.bound(), "intersects"))]
        yield name, [member for member in near if reach.sees(nodes(member)).any()]
