"""The whole site at one moment, blended from every source that is reporting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdbaro.core.arrays import Array, Grid
from crowdbaro.core.ground import Ground
from crowdbaro.core.observation import View
from crowdbaro.core.window import SourceWindow


@dataclass(frozen=True, eq=False)
class CrowdField:
    """Density, pressure and turbulence are NaN on ground that nothing measures."""

    ground: Ground
    seen: Grid  # the share of each cell that is measured
    density: Grid
    pressure: Grid
    turbulence: Grid
    counts: Array  # people in each zone, in the order of `ground.zones`


def seen_by(ground: Ground, views: Sequence[View]) -> Grid:
    seen = np.zeros(ground.grid.shape, np.float32)
    for view in views:
        seen[view.patch] = np.maximum(seen[view.patch], view.seen)
    return seen


def blend(ground: Ground, windows: Sequence[SourceWindow]) -> CrowdField:
    """Sources on the same ground are averaged, never added."""
    views = [window.latest.places.view for window in windows]
    return CrowdField(
        ground,
        seen_by(ground, views),
        _mean(ground, views, [window.density for window in windows]),
        _mean(ground, views, [window.pressure for window in windows]),
        _mean(ground, views, [window.turbulence for window in windows]),
        _counts(ground, views, windows),
    )


def _mean(ground: Ground, views: Sequence[View], grids: Sequence[Grid]) -> Grid:
    total, weight = np.zeros((2, *ground.grid.shape), np.float32)
    for view, grid in zip(views, grids, strict=True):
        known = np.isfinite(grid)
        total[view.patch] += np.where(known, grid, 0) * view.weight
        weight[view.patch] += known * view.weight
    return np.asarray(total / np.where(weight > 0, weight, np.nan))


def _counts(ground: Ground, views: Sequence[View], windows: Sequence[SourceWindow]) -> Array:
    # The small extra weight keeps people on the rim of a view, where no cell is measured, unless another view has them.
    weights = [view.weight + 1e-6 * (view.seen + 1e-3) for view in views]
    total = np.zeros(ground.grid.shape, np.float32)
    for view, weight in zip(views, weights, strict=True):
        total[view.patch] += weight
    counts = np.zeros(len(ground.zones))
    for view, weight, window in zip(views, weights, windows, strict=True):
        places = window.latest.places
        counts += places.to_zones @ (window.latest.people * (weight / total[view.patch]).take(places.cell))
    return counts
