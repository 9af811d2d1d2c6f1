"""NWPU-Crowd's measures of counting and locating."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.errors import InputError

SIZE_CLASSES = 6
MAX_PAIRS = 20_000_000  # of a head and a point within its reach, in one picture
Figures = dict[str, float | list[float | None] | None]


def counting_errors(predicted: Sequence[float], labelled: Sequence[float]) -> Figures:
    """MAE, RMSE (which the benchmark calls MSE), and NAE over the pictures that hold somebody."""
    errors, truth = abs(np.subtract(predicted, labelled)), np.array(labelled)
    return {
        "images": len(errors),
        "mae": float(errors.mean()),
        "rmse": float(np.sqrt((errors**2).mean())),
        "nae": float((errors[truth > 0] / truth[truth > 0]).mean()) if truth.any() else None,
    }


def matched(points: Points, heads: Points, radii: Array) -> Array:
    """Which heads get a point of their own, in a largest matching within each head's radius."""
    if not len(points) or not len(heads):
        return np.zeros(len(heads), bool)
    tree, reach = KDTree(points), radii + 1e-9
    lengths = tree.query_ball_point(heads, reach, return_length=True)
    if lengths.sum() > MAX_PAIRS:
        raise InputError(f"one picture has more than {MAX_PAIRS:,} pairs of a head and a point near it")
    columns = np.concatenate(tree.query_ball_point(heads, reach)).astype(np.int32)
    graph = sparse.csr_array(
        (np.ones(len(columns), bool), columns, np.r_[0, lengths.cumsum()].astype(np.int32)), (len(heads), len(points))
    )
    return np.asarray(maximum_bipartite_matching(graph, "column") >= 0)


class Localisation:
    """Precision, recall and F1 over all the heads of many pictures, at the small and the large radius."""

    def __init__(self) -> None:
        self._points = 0
        self._heads = np.zeros(SIZE_CLASSES + 1)  # the last class is for heads with no box
        self._found = np.zeros((2, SIZE_CLASSES + 1))

    def add(self, points: Points, heads: Points, sigmas: Array) -> None:
        """`sigmas` has each head's small radius, large radius and size class."""
        size_class = sigmas[:, 2].astype(int)
        self._points += len(points)
        self._heads += np.bincount(size_class, minlength=SIZE_CLASSES + 1)
        for index, found in enumerate(self._found):
            found += np.bincount(size_class[matched(points, heads, sigmas[:, index])], minlength=SIZE_CLASSES + 1)

    def figures(self) -> Figures:
        figures: Figures = {}
        for name, found in zip(("small", "large"), self._found, strict=True):
            figures[f"precision_{name}"] = _share(found.sum(), self._points)
            figures[f"recall_{name}"] = _share(found.sum(), self._heads.sum())
            figures[f"f1_{name}"] = _share(2 * found.sum(), self._points + self._heads.sum())
            figures[f"recall_{name}_by_size"] = list(map(_share, found[:SIZE_CLASSES], self._heads))
        return figures


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
