"""The whole site at one moment, blended from every source that is reporting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdbaro.core.arrays import Array, Grid, Points
from crowdbaro.core.ground import Ground
from crowdbaro.core.observation import View
from crowdbaro.core.window import SourceWindow


@dataclass(frozen=True, eq=False)
class Presence:
    """Who is in which area. In step with each other: an area's index, people in it, and their velocity or NaN."""

    area: Array
    people: Array
    velocity: Points


@dataclass(frozen=True, eq=False)
class CrowdField:
    """Its grids are NaN on ground that nothing measures."""

    ground: Ground
    seen: Array  # the share that is measured, of each cell in `ground.touched`
    density: Grid
    pressure: Grid
    turbulence: Grid
    velocity: Grid
    presence: Presence


class Overlap:
    """How some views share the ground. Sources on the same ground are averaged, never added."""

    def __init__(self, ground: Ground, views: Sequence[View]) -> None:
        self.ground, self.views = ground, list(views)
        # The small extra weight keeps people on the rim of a view, where no cell is measured, unless another has them.
        weights = [view.weight + 1e-6 * (view.seen + 1e-3) for view in views]
        seen, total = np.zeros((2, *ground.grid.shape), np.float32)
        for view, weight in zip(views, weights, strict=True):
            seen[view.patch] = np.maximum(seen[view.patch], view.seen)
            total[view.patch] += weight
        self.seen = seen.take(ground.touched.cells)
        self.coverage = ground.share_of_areas(self.seen).round(3)
        self._shares = [weight / total[view.patch] for view, weight in zip(views, weights, strict=True)]

    def blend(self, windows: Sequence[SourceWindow]) -> CrowdField:
        """`windows` are in the order of the views."""
        total, weight = np.zeros((2, 5, *self.ground.grid.shape), np.float32)
        present = [(np.empty(0, int), np.empty(0, np.float32), np.empty((0, 2), np.float32))]
        for view, shares, window in zip(self.views, self._shares, windows, strict=True):
            latest, places, (density, velocity) = window.latest, window.latest.places, window.latest.fields
            grids = np.empty((5, *density.shape), np.float32)
            grids[0], grids[1], grids[2] = density, window.pressure, window.turbulence
            grids[3:] = np.nan if velocity is None else velocity.transpose(2, 0, 1)
            unknown = np.isnan(grids)
            grids[unknown] = 0
            total[:, *view.patch] += grids * view.weight
            weight[:, *view.patch] += ~unknown * view.weight
            people = latest.people.take(places.place) * places.share * shares.take(places.cell)
            somebody = np.flatnonzero(people)
            speeds = np.full((len(somebody), 2), np.nan, np.float32)
            if latest.velocity is not None:
                speeds = latest.velocity.take(places.place[somebody], axis=0)
            present.append((places.area[somebody], people[somebody], speeds))
        with np.errstate(invalid="ignore"):
            total /= weight
        presence = Presence(*map(np.concatenate, zip(*present, strict=True)))
        return CrowdField(self.ground, self.seen, total[0], total[1], total[2], total[3:].transpose(1, 2, 0), presence)
