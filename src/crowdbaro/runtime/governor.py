"""Past the machine's capacity, slow the cameras with the calmest ground first, and give the rate back later."""

from collections.abc import Mapping
from enum import IntEnum

from crowdbaro.config.site import Site
from crowdbaro.core.readings import ZoneReading

EASE_EVERY_S = 2.0
RESTORE_AFTER_S = (10.0, 160.0)  # without overload; the wait doubles each time that restoring overloads it again
STEP = 0.15  # of the cameras
CALM = 0.7  # of a warning level: only such ground may lose its pressure, until all ground is losing it
SWAP = 0.2  # by which a shed camera's concern must pass another's to take its place, as each swap costs a window


class Rate(IntEnum):
    FULL = 0
    HALF = 1  # pressure is still measured
    KEY_FRAMES = 2  # density alone, for a small part of the decoding


class Governor:
    def __init__(self) -> None:
        self._eased = 0  # steps down in all, over the cameras
        self._shed: list[str] = []  # not calm, and without pressure so that the more troubled keep theirs
        self._eased_s = self._overloaded_s = self._restored_s = -float("inf")
        self._wait_s = RESTORE_AFTER_S[0]

    def rates(
        self, t_s: float, overloaded: bool, concerns: Mapping[str, float], starved: bool = False
    ) -> dict[str, Rate]:
        """A camera's concern is how near its zones are to an alert, where 1 is at a warning level.

        The machine is `starved` when it is so overloaded that cameras lose their pressure anyway.
        """
        calmest = sorted(concerns, key=lambda name: round(concerns[name], 1))
        calm = [name for name in calmest if concerns[name] < CALM]
        order = [*calm, *calm, *(troubled := calmest[len(calm) :])]
        step, shed = max(1, round(STEP * len(concerns))), len(self._shed)
        if overloaded:
            if t_s - self._eased_s >= EASE_EVERY_S:
                if self._restored_s > self._eased_s and t_s - self._restored_s < RESTORE_AFTER_S[0]:
                    self._wait_s = min(2 * self._wait_s, RESTORE_AFTER_S[1])
                shed += step * (starved and self._eased >= len(order))
                self._eased, self._eased_s = min(self._eased + step * (1 + starved), len(order)), t_s
            self._overloaded_s = t_s
        elif self._eased and t_s - max(self._overloaded_s, self._restored_s) >= self._wait_s:
            if shed:
                shed = max(0, shed - step)
            else:
                self._eased = max(0, self._eased - step)
            self._restored_s = t_s
        self._shed = sorted(troubled, key=lambda name: concerns[name] - SWAP * (name in self._shed))[:-1][:shed]
        rates = dict.fromkeys(concerns, Rate.FULL)
        for name in order[: self._eased]:
            rates[name] = Rate(rates[name] + 1)
        return rates | dict.fromkeys(self._shed, Rate.KEY_FRAMES)


class Concern:
    def __init__(self, site: Site) -> None:
        rules = {zone: site.rules(zone) for zone in site.zones}
        self._limits = {zone: (rule.density.warning, rule.pressure.warning) for zone, rule in rules.items()}

    def __call__(self, reading: ZoneReading) -> float:
        """Ground that isn't measured can't be called calm."""
        density, pressure = self._limits[reading.zone]
        if reading.density_max is None:
            return 1.0
        return max(reading.density_max / density, (reading.turbulence_max or 0) / pressure)
