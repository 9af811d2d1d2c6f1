import numpy as np

from crowdbaro.core.arrays import Array


class Recent:
    """The values of the last `memory_s`. A step back in time forgets them."""

    def __init__(self, memory_s: float) -> None:
        self._memory_s = memory_s
        self._times_s: Array = np.empty(0)
        self._values: Array = np.empty(0)

    def add(self, t_s: float, values: Array) -> tuple[Array, Array]:
        """Their ages and the values themselves, oldest first."""
        ages_s = t_s - self._times_s
        first = int(np.count_nonzero(ages_s > self._memory_s)) if len(ages_s) and ages_s[-1] >= 0 else len(ages_s)
        self._times_s = np.append(self._times_s[first:], t_s)
        self._values = np.concatenate(
            [self._values[first:].reshape(-1, *values.shape), values[None]], dtype=values.dtype
        )
        return t_s - self._times_s, self._values
