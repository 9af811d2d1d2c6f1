class Latch:
    """Turns on once a condition has held, and off once a calm has. Anything else restarts both timers."""

    def __init__(self, hold_s: float, clear_s: float) -> None:
        self.on = False
        self.began_s = 0.0  # when the condition that last turned it on began
        self._hold_s, self._clear_s = hold_s, clear_s
        self._since_s: float | None = None

    def update(self, t_s: float, *, raised: bool, calm: bool) -> bool:
        if not (calm if self.on else raised):
            self._since_s = None
            return self.on
        if self._since_s is None:
            self._since_s = t_s
        if t_s - self._since_s >= (self._clear_s if self.on else self._hold_s) - 1e-6:
            self.began_s = self.began_s if self.on else self._since_s
            self.on, self._since_s = not self.on, None
        return self.on
