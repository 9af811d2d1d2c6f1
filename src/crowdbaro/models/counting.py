"""Count a still picture of any size."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.models.model import MAX_SIDE, DensityModel
from crowdbaro.models.pictures import resized

MAX_THREADS = 8
CONTEXT_PX = 256  # what a tile sees beyond the part that it answers for
Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on every core, holding only a few items at a time."""
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def density_map(model: DensityModel, picture: Picture) -> Array:
    """People in each block of the picture; the sum is its count."""
    return tiled(model, resized(picture, model.info.still_size(picture.shape[1::-1])))


def tiled(model: DensityModel, picture: Picture) -> Array:
    """The model's output for a picture of an `input_size`, however large."""
    (height, width), stride = picture.shape[:2], model.info.stride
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
