"""What one camera, or one file of trajectories, reports: people and their motion, in metres."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from crowdbaro.core.arrays import Array, Grid, Points
from crowdbaro.core.grid import CELL_M, GroundGrid, Patch
from crowdbaro.core.ground import Ground
from crowdbaro.core.pressure import kernel_sum

MIN_SEEN = 0.5  # of a cell, for it to be measured
MIN_KERNEL_SHARE = 0.2  # dividing by less would turn one person in a corner into a crush


class View:
    """The ground that one source sees. It is fixed for as long as the source stays where it is."""

    def __init__(self, ground: Ground, patch: Patch, grid: GroundGrid, seen: Grid, detail: Grid | float = 1.0) -> None:
        """`seen` is the share of each cell in view. Where views overlap, the one with more `detail` counts more."""
        self.ground, self.patch, self.grid, self.seen = ground, patch, grid, seen
        self.kernel_share = kernel_sum(seen * ground.walkable[patch] * CELL_M**2).clip(MIN_KERNEL_SHARE)
        self.measured = (seen >= MIN_SEEN) & (ground.walkable[patch] > 0)
        self.weight = np.asarray(self.measured * self.kernel_share * detail, np.float32)

    @classmethod
    def of_everything(cls, ground: Ground) -> "View":
        return cls(ground, (slice(None), slice(None)), ground.grid, np.ones(ground.grid.shape, np.float32))


class Places:
    """Where a source's measurements lie on the ground: a tracked person each, or a block of a camera's pixels each."""

    def __init__(self, view: View, world: Points) -> None:
        """`world` is (places, samples, 2). A place is spread evenly over its samples; NaN ones are dropped."""
        count, samples = world.shape[:2]
        points = world.reshape(-1, 2)
        kept = np.flatnonzero(view.grid.holds(points))
        kept = kept[view.ground.can_hold_a_head(points[kept])]
        points, owner = points[kept], kept // samples
        spread = sparse.csr_array(
            (np.full(len(kept), 1 / samples, np.float32), owner, np.arange(len(kept) + 1)), (len(kept), count)
        )
        inside, zone = view.ground.zones_at(points)
        self.view = view
        self.to_cells = (view.grid.splat(points) @ spread).tocsr()
        self.to_zones = sparse.csr_array(
            (np.full(len(zone), 1 / samples), (zone, owner[inside])), (len(view.ground.zones), count)
        )
        self.cell = np.zeros(count, int)
        self.cell[owner] = view.grid.nearest_cell(points)


@dataclass(frozen=True, eq=False)
class Observation:
    t_s: float  # on the source's own clock
    places: Places
    people: Array  # at each place
    velocity: Points | None  # m/s at each place, NaN where unknown; None if no motion could be measured

    def fields(self) -> tuple[Grid, Grid | None]:
        """Density and mean velocity around each node of the view.

        People move to cells first and are divided by area last, so none is made or lost.
        """
        view = self.places.view
        density = self._around_nodes(self.people[:, None]) / view.kernel_share
        if self.velocity is None:
            return density, None
        moving = np.where(np.isnan(self.velocity[:, 0]), 0, self.people)[:, None]
        sums = self._around_nodes(np.hstack([moving * np.nan_to_num(self.velocity), moving]))
        return density, sums[..., :2] / np.where(sums[..., 2:] > 1e-3, sums[..., 2:], np.nan)

    def _around_nodes(self, values: Array) -> Grid:
        cells = self.places.to_cells @ values.astype(np.float32)
        return kernel_sum(cells.reshape(*self.places.view.grid.shape, -1))
