"""Head points from a density map."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from crowdbaro.core.arrays import Array, Points

FINER = 2  # cells across, for each of the map's
ROUNDS = 4


def head_points(people: Array, size: tuple[int, int]) -> Points:
    """As many (x, y) points as the map holds people, in the pixels of a picture of `size`.

    Each hill of the map gets its share of the points, which then settle among the cells that are nearest to them.
    """
    total = round(float(people.sum()))
    if total == 0:
        return np.empty((0, 2))
    fine = cv2.resize(people, None, fx=FINER, fy=FINER, interpolation=cv2.INTER_CUBIC).clip(0)
    cells = np.flatnonzero(fine > fine.max() * 1e-3)
    summit = _summits(fine)[cells]
    order = np.lexsort((-fine.take(cells), summit))
    cells, hill = cells[order], np.unique(summit[order], return_inverse=True)[1]
    mass = fine.take(cells).astype(float)
    places = np.column_stack(np.divmod(cells, fine.shape[1])[::-1]) + 0.5

    hill_mass = np.bincount(hill, mass)
    shares = _whole_shares(hill_mass * total / mass.sum(), total)
    owner = np.repeat(np.arange(len(shares)), shares)
    rank = np.arange(total) - np.repeat(np.cumsum(shares) - shares, shares)
    # A hill's first point starts on its summit, and the others part-way down through its mass.
    starts = (np.cumsum(hill_mass) - hill_mass)[owner] + hill_mass[owner] * rank / shares[owner]
    points = places[np.searchsorted(np.cumsum(mass), starts + 1e-9).clip(max=len(cells) - 1)]
    points += np.random.default_rng(0).uniform(-0.3, 0.3, points.shape)

    held = shares[hill] > 0
    places, pull = places[held], mass[held] ** 2
    for _ in range(ROUNDS):
        nearest = KDTree(points).query(places)[1]
        weight = np.bincount(nearest, pull, total)[:, None]
        centres = np.column_stack([np.bincount(nearest, pull * axis, total) for axis in places.T])
        points = np.where(weight > 0, centres / weight.clip(1e-30), points)
    return np.asarray(points * size / fine.shape[::-1])


def _summits(heights: Array) -> Array:
    """The cell that each cell reaches by always stepping to its highest neighbour."""
    rows, columns = heights.shape
    padded, best = np.pad(heights, 1, constant_values=-1), heights.copy()
    step = np.zeros(heights.shape, np.int32)
    for down, across in np.ndindex(3, 3):
        neighbour = padded[down : down + rows, across : across + columns]
        step[neighbour > best] = (down - 1) * columns + across - 1
        np.maximum(best, neighbour, out=best)
    reached = np.arange(heights.size, dtype=np.int32) + step.ravel()
    while not np.array_equal(further := reached[reached], reached):
        reached = further
    return reached


def _whole_shares(exact: Array, total: int) -> Array:
    shares = exact.astype(int)
    shares[np.argsort(shares - exact, kind="stable")[: total - shares.sum()]] += 1
    return shares
