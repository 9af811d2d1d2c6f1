"""A live stream's timestamps, held against the times at which its frames arrive."""

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.frame import SourceError
from crowdbaro.core.recent import Recent

MAX_LATE_S = 2.5
LEAP_S = 3.0  # between frames: the stream's clock has been set
DRIFT = 0.001  # the most that a sound camera's clock is taken to lose
MEMORY_S = 4.0
STEADY_S = 0.08  # of arrivals about their straight line
TRUE_PACE, WRONG_PACE = 0.01, 0.12
MAX_DETOUR_S = 1.0
FLOWING_S = 0.3


class StreamClock:
    _stamp_s: float
    _offset_s: float  # from a timestamp to the soonest that its frame could arrive
    _detour_left_s: float

    def __init__(self) -> None:
        self.problem: str | None = None  # why motion can't be timed by it
        # What was held back while connecting comes in one burst, even from a stream that has stopped since.
        self.flowing, self._first_s = False, np.inf
        self._start_again()

    def __call__(self, stamp_s: float, arrived_s: float) -> float:
        """When the frame would have arrived with no backlog. Raises SourceError if that is too long ago."""
        step_s, self._first_s = stamp_s - self._stamp_s, min(self._first_s, arrived_s)
        self.flowing = arrived_s - self._first_s >= FLOWING_S
        if not 0 < step_s < LEAP_S:
            self._start_again()
            step_s = 0
        self._stamp_s, self._offset_s = stamp_s, min(self._offset_s + DRIFT * step_s, arrived_s - stamp_s)
        ages_s, offsets_s = self._recent.add(arrived_s, np.array(arrived_s - stamp_s))
        if ages_s[0] > MEMORY_S / 2 and len(ages_s) > 3:
            self._judge(ages_s, offsets_s)
        if arrived_s - stamp_s - self._offset_s > MAX_LATE_S:
            raise SourceError("it has fallen behind, so it is being joined afresh")
        return stamp_s + self._offset_s

    def _judge(self, ages_s: Array, offsets_s: Array) -> None:
        lag, late = ages_s.mean() - ages_s, offsets_s - offsets_s.mean()
        losing = float(lag @ late / (lag @ lag))
        if abs(late - losing * lag).max() > STEADY_S:
            self.problem = self.problem if abs(losing) > WRONG_PACE else None
        elif abs(losing) > WRONG_PACE:
            self.problem = f"its timestamps run {'slow' if losing > 0 else 'fast'}, so it gives density alone"
        else:
            self.problem = None
            # A delay that neither grows nor shrinks is a longer way through the network, and no backlog.
            if abs(losing) < TRUE_PACE:
                detour_s = float(np.clip(offsets_s.min() - self._offset_s, 0, self._detour_left_s))
                self._offset_s, self._detour_left_s = self._offset_s + detour_s, self._detour_left_s - detour_s

    def _start_again(self) -> None:
        self._recent, self._stamp_s, self._offset_s, self._detour_left_s = (
            Recent(MEMORY_S),
            np.nan,
            np.inf,
            MAX_DETOUR_S,
        )
