"""What one camera, or one file of trajectories, reports: people and their motion, in metres."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from crowdbaro.core.arrays import Array, Grid, Points
from crowdbaro.core.grid import CELL_M, GroundGrid, Patch
from crowdbaro.core.ground import Ground
from crowdbaro.core.pressure import kernel_sum

MIN_SEEN = 0.5  # of a cell, for it to be measured
MIN_MOVING = 0.5  # of the people around a node whose velocity must be known
MIN_KERNEL_SHARE = 0.2  # dividing by less would turn one person in a corner into a crush


class View:
    """The ground that one source sees."""

    def __init__(self, ground: Ground, patch: Patch, grid: GroundGrid, seen: Grid, detail: Grid | float = 1.0) -> None:
        """`seen` is the share of each cell in view. Where views overlap, the one with more `detail` counts more."""
        self.ground, self.patch, self.grid, self.seen, self._detail = ground, patch, grid, seen, detail
        self.kernel_share = kernel_sum(seen * ground.walkable[patch] * CELL_M**2).clip(MIN_KERNEL_SHARE)
        self.measured = (seen >= MIN_SEEN) & (ground.walkable[patch] > 0)
        self.weight = np.asarray(self.measured * self.kernel_share * detail, np.float32)

    @classmethod
    def of_everything(cls, ground: Ground) -> "View":
        return cls(ground, (slice(None), slice(None)), ground.grid, np.ones(ground.grid.shape, np.float32))

    def zones(self) -> list[str]:
        """Those that it measures some of."""
        measured = np.zeros(self.ground.grid.shape, bool)
        measured[self.patch] = self.measured
        cells = self.ground.cores.sums(measured.take(self.ground.cores.cells))
        return [zone for zone, count in zip(self.ground.zones, cells, strict=False) if count]

    def without(self, hidden: Grid) -> "View":
        return View(self.ground, self.patch, self.grid, self.seen * ~hidden, self._detail)


@dataclass(frozen=True, eq=False)
class Places:
    """Where a source's measurements lie on the ground: a tracked person each, or a block of a camera's pixels each."""

    view: View
    to_cells: sparse.csc_array  # (cells, places)
    # In step with each other: a place, an area that it is in, the share of it that is, and the cell that holds it.
    place: Array
    area: Array
    share: Array
    cell: Array

    @classmethod
    def at(cls, view: View, world: Points) -> "Places":
        """`world` is (places, samples, 2). A place is spread evenly over its samples; NaN ones are dropped."""
        count, samples = world.shape[:2]
        points = world.reshape(-1, 2)
        kept = np.flatnonzero(view.grid.holds(points))
        kept = kept[view.ground.can_hold_a_head(points[kept])]
        points, owner = points[kept], kept // samples
        cells, weights = view.grid.corners(points)
        starts = np.searchsorted(owner, np.arange(count + 1)) * 4
        to_cells = sparse.csc_array((weights.ravel() / samples, cells.ravel(), starts), (view.grid.size, count))
        inside, area = view.ground.areas_at(points)
        hits: Array = np.ones(len(inside), np.float32)
        if samples > 1:
            to_cells.sum_duplicates()
            _, first, hits = np.unique(area * count + owner[inside], return_index=True, return_counts=True)
            inside, area = inside[first], area[first]
        share = np.asarray(hits / samples, np.float32)
        return cls(view, to_cells, owner[inside], area, share, view.grid.nearest_cell(points[inside]))


@dataclass(frozen=True, eq=False)
class Observation:
    t_s: float  # on the source's own clock
    places: Places
    people: Array  # at each place
    velocity: Points | None  # m/s at each place, NaN where unknown; None if no motion could be measured
    remark: str | None = None  # what the source can't measure just now, and why

    @cached_property
    def fields(self) -> tuple[Grid, Grid | None]:
        """Density and mean velocity around each node of the view.

        People move to cells first and are divided by area last, so none is made or lost.
        """
        view, velocity = self.places.view, self.velocity
        values = np.empty((len(self.people), 1 if velocity is None else 4), np.float32)
        values[:, 0] = self.people
        if velocity is not None:
            values[:, 1], values[:, 2], values[:, 3] = self.people, *(self.people * velocity.T)
            values[np.isnan(velocity[:, 0]), 1:] = 0
        sums = kernel_sum((self.places.to_cells @ values).reshape(*view.grid.shape, -1)).reshape(*view.grid.shape, -1)
        density = sums[..., 0] / view.kernel_share
        if velocity is None:
            return density, None
        # The motion of a few can't stand for that of the rest.
        known = sums[..., 1:2] > np.maximum(MIN_MOVING * sums[..., :1], 1e-3)
        return density, sums[..., 2:] / np.where(known, sums[..., 1:2], np.nan)
