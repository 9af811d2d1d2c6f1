from typing import Literal

import numpy as np

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array
from crowdbaro.core.ground import Ground


def limit_grids(site: Site, ground: Ground, kind: Literal["density", "pressure"]) -> Array:
    """The warning and the critical level at each cell: the strictest of its zones', and outside them the site's."""
    limits, usual = np.full((2, ground.grid.size), np.inf, np.float32), site.alerts.levelled()[kind]
    for name, zone in ground.zones.items():
        rule = site.rules(name).levelled()[kind]
        limits[:, zone.core] = np.minimum(limits[:, zone.core], [[rule.warning], [rule.critical]])
    limits = np.where(np.isinf(limits), np.array([[usual.warning], [usual.critical]], np.float32), limits)
    return limits.reshape(2, *ground.grid.shape)
