import numpy as np
from scipy.spatial import KDTree

from crowdbaro.core.arrays import Array, Points

NEIGHBOURS = 8


def filled_boxes(heads: Points, boxes: Array) -> Array:
    """`boxes`, with each row of NaN sized by regressing width and height on y over the nearest boxed heads."""
    boxed, filled = ~np.isnan(boxes).any(axis=1), boxes.copy()
    if boxed.all() or not boxed.any():
        return filled
    known, wanted = heads[boxed], heads[~boxed]
    nearest = KDTree(known).query(wanted, range(1, min(NEIGHBOURS, len(known)) + 1))[1]
    sizes, y = (boxes[boxed, 2:] - boxes[boxed, :2])[nearest], known[nearest, 1:]
    mean_size, mean_y = sizes.mean(axis=1), y.mean(axis=1)
    lag = y - mean_y[:, None]
    # Neighbours that stand in one row say nothing of the slope, which the 1 px² then holds near 0.
    slope = (lag * sizes).sum(axis=1) / ((lag**2).sum(axis=1) + 1)
    size = np.clip(mean_size + slope * (wanted[:, 1:] - mean_y), sizes.min(axis=1) / 3, sizes.max(axis=1) * 3)
    filled[~boxed] = np.hstack([wanted - size / 2, wanted + size / 2])
    return filled
