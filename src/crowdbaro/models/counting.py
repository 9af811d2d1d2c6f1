"""Count a still picture of any size."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.errors import InputError
from crowdbaro.models.model import MAX_SIDE, DensityModel
from crowdbaro.models.pictures import read_picture, resized

MAX_THREADS = 8
CONTEXT_PX = 256  # what a tile sees beyond the part that it answers for


def count_files(model: DensityModel, paths: Sequence[Path]) -> Iterator[float | InputError]:
    """Each picture's count, or why it has none, in order."""

    def count(path: Path) -> float | InputError:
        try:
            return float(density_map(model, read_picture(path)).sum())
        except InputError as error:
            return error

    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        yield from pool.map(count, paths)


def density_map(model: DensityModel, picture: Picture) -> Array:
    """People in each block of the picture; the sum is its count."""
    width, height = size = model.info.input_size(picture.shape[1::-1])
    picture, stride = resized(picture, size), model.info.stride
    return np.block(
        [
            [
                model(np.ascontiguousarray(picture[rows, columns]))[kept_rows, kept_columns]
                for columns, kept_columns in _tiles(width, stride)
            ]
            for rows, kept_rows in _tiles(height, stride)
        ]
    )


def _tiles(length: int, stride: int) -> list[tuple[slice, slice]]:
    """Along one side: the pixels of each tile, and which of its output cells to keep."""
    step = length if length <= MAX_SIDE else MAX_SIDE - 2 * CONTEXT_PX
    tiles = []
    for start in range(0, length, step):
        before = min(start, CONTEXT_PX)
        tiles.append(
            (slice(start - before, start + step + CONTEXT_PX), slice(before // stride, (before + step) // stride))
        )
    return tiles
