"""Names for the arrays that pass between steps."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Picture = Array  # bytes: (height, width, 3) RGB, or (height, width) luma
Points = Array  # (n, 2) or (n, 3)
Grid = Array  # a value for each ground cell: (rows, columns), or (rows, columns, 2) for a vector
Window = Array  # grids over time, oldest first
