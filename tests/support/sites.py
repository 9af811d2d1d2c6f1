"""Larger sites, made of copies of small ones."""

import math
from collections.abc import Sequence

import numpy as np
import tomlkit

from crowdbaro.config.site import Site


def side_by_side(sites: Sequence[Site], sources: Sequence[str], gap_m: float = 8, **keys: object) -> str:
    """A site file in which each source gets ground of its own, from `sites` in turn. Each has one camera and zone."""
    outlines = [np.array(next(iter(site.zones.values())).polygon) for site in sites]
    pitch_m, columns = max(np.ptp(each, axis=0).max() for each in outlines) + gap_m, math.ceil(len(sources) ** 0.5)
    cameras, zones = {}, {}
    for index, source in enumerate(sources):
        (camera,), outline = sites[index % len(sites)].cameras.values(), outlines[index % len(sites)]
        shift = np.array(divmod(index, columns)[::-1]) * pitch_m - outline.min(axis=0)
        points = [
            {"pixel": each.pixel, "world": [*(each.world[:2] + shift).tolist(), *each.world[2:]]}
            for each in camera.points
        ]
        cameras[f"c{index}"] = {"source": source, "image_size": camera.image_size, "points": points}
        zones[f"z{index}"] = {"polygon": (outline + shift).tolist()}
    return tomlkit.dumps({"name": "benchmark", **keys, "cameras": cameras, "zones": zones})


def masts(places: Sequence[tuple[float, float]]) -> dict:
    """The keys of a site with a zone at each place, and a camera that looks down on it."""
    cameras, zones = {}, {}
    for index, (x, y) in enumerate(places):
        pose = {"position": [x + 5, y - 2], "height_m": 12, "tilt_deg": 60}
        cameras[f"c{index}"] = {"source": "rtsp://127.0.0.1/x", "image_size": [1280, 720], "pose": pose, "fov_deg": 80}
        zones[f"z{index}"] = {"polygon": [[x, y], [x + 10, y], [x + 10, y + 8], [x, y + 8]]}
    return {"name": "festival", "mqtt": {"url": "mqtt://127.0.0.1"}, "cameras": cameras, "zones": zones}
