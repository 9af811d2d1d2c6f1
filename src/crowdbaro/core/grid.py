"""The ground grid: square cells, each named by the node at its centre."""

from dataclasses import dataclass

import numpy as np
import shapely

from crowdbaro.core.arrays import Array, Grid, Points

CELL_M = 0.5
Patch = tuple[slice, slice]


@dataclass(frozen=True)
class GroundGrid:
    origin: tuple[float, float]  # the world (x, y) of the node in row 0, column 0
    shape: tuple[int, int]  # rows run along y and columns along x

    @classmethod
    def around(cls, area: shapely.Geometry, margin_m: float) -> "GroundGrid":
        low, high = shapely.bounds(area).reshape(2, 2)
        columns, rows = np.ceil((high - low + 2 * margin_m) / CELL_M).astype(int) + 1
        return cls((low[0] - margin_m, low[1] - margin_m), (int(rows), int(columns)))

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def nodes(self) -> Grid:
        return self.node(np.arange(self.size)).reshape(*self.shape, 2)

    def node(self, cells: Array | int) -> Points:
        """The world (x, y) of cells, which are numbered row by row."""
        return np.asarray(np.stack(np.divmod(cells, self.shape[1])[::-1], axis=-1) * CELL_M + self.origin)

    def nearest_cell(self, world: Points) -> Array:
        column, row = np.rint((world - self.origin) / CELL_M).astype(int).T
        return np.asarray(np.ravel_multi_index((row, column), self.shape, mode="clip"))

    def holds(self, world: Points) -> Array:
        steps = (world - self.origin) / CELL_M
        return np.asarray(((steps >= 0) & (steps < np.array(self.shape[::-1]) - 1)).all(axis=-1))

    def patch(self, low: Points, high: Points) -> tuple[Patch, "GroundGrid"]:
        """The cells that cover a box: as slices of this grid, and as a grid of their own."""
        first = np.clip(np.floor((low - self.origin) / CELL_M), 0, self.shape[::-1]).astype(int)
        end = np.clip(np.ceil((high - self.origin) / CELL_M) + 1, first, self.shape[::-1]).astype(int)
        (x, y), (columns, rows) = first * CELL_M + self.origin, (end - first).tolist()
        return (slice(first[1], end[1]), slice(first[0], end[0])), GroundGrid((x, y), (rows, columns))

    def share_inside(self, area: shapely.Geometry) -> Grid:
        """How much of each cell lies in `area`, from 0 to 1."""
        nodes = self.nodes()
        share: Grid = shapely.contains_xy(area, nodes[..., 0], nodes[..., 1]).astype(np.float32)
        edge = shapely.contains_xy(shapely.buffer(shapely.boundary(area), CELL_M * 0.75), nodes[..., 0], nodes[..., 1])
        squares = shapely.box(*(nodes[edge] - CELL_M / 2).T, *(nodes[edge] + CELL_M / 2).T)
        share[edge] = shapely.area(shapely.intersection(squares, area)) / CELL_M**2
        return share

    def corners(self, world: Points) -> tuple[Array, Array]:
        """(points, 4) cells and weights that share each point among its four nodes. The grid must hold them all."""
        whole, part = np.divmod((world - self.origin) / CELL_M, 1)
        columns = self.shape[1]
        cells = (whole @ [1, columns]).astype(np.int32)[:, None] + np.array([0, 1, columns, columns + 1], np.int32)
        across, along = np.stack([1 - part, part], axis=-1, dtype=np.float32).transpose(1, 0, 2)
        return cells, (along[:, :, None] * across[:, None, :]).reshape(-1, 4)
