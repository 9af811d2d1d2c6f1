"""What the hub knows of one area."""

import math
import time
from dataclasses import dataclass, field

from crowdbaro.config.areas import Area
from crowdbaro.core.readings import STALE_S
from crowdbaro.messages.maps import AreaMap
from crowdbaro.messages.types import AreaStatus, CameraStatus, EventMessage, Update

DRIFT = 0.001  # the most that two machines' clocks are taken to run apart
CLOCK_STEP_S = 0.5
SILENT = "its area is silent"


@dataclass
class AreaLink:
    """The broker's thread writes it, and the tick reads it."""

    name: str
    state: Update | None = None
    alerts: dict[tuple[str, str], EventMessage] = field(default_factory=dict)  # they outlast its silence
    heard_s: float = -math.inf  # when its last state was made, by the hub's clock
    _map: tuple[AreaMap, float] | None = None
    _t_s: float = math.inf
    _began: float = 0  # its run, by its own wall clock
    _offset_s: float = math.inf  # from its clock to the soonest that a state could arrive

    def hear(self, state: Update, arrived_s: float) -> None:
        """A state that has queued on its way counts as old, whatever the two machines' wall clocks say."""
        t_s = state.readings[0].t_s
        began = state.time.timestamp() - t_s
        restarted, self._began = t_s < self._t_s or abs(began - self._began) > CLOCK_STEP_S, began
        allowed_s = math.inf if restarted else self._offset_s + DRIFT * (t_s - self._t_s)
        self._t_s, self._offset_s = t_s, min(allowed_s, arrived_s - t_s)
        self.alerts = {(alert.zone, alert.kind): alert for alert in state.alerts}
        self.state, self.heard_s = state, t_s + self._offset_s

    def recall(self, alert: EventMessage) -> None:
        """The broker's retained alerts stand in for an area that hasn't been heard at all."""
        if self.state is None:
            self.alerts = self.alerts | {(alert.zone, alert.kind): alert}

    def hear_map(self, drawn: AreaMap) -> None:
        self._map = drawn, time.monotonic()

    def fresh(self, now_s: float) -> Update | None:
        return self.state if now_s - self.heard_s <= STALE_S else None

    def fresh_map(self, now_s: float) -> AreaMap | None:
        kept = self._map
        return kept[0] if kept and self.fresh(now_s) and now_s - kept[1] <= kept[0].every_s + STALE_S else None

    def cameras(self, area: Area, now_s: float) -> list[CameraStatus]:
        state = self.fresh(now_s)
        known = {camera.name: camera for camera in state.cameras} if state else {}
        cause = "its area doesn't have it" if state else SILENT
        return [known.get(name) or CameraStatus(name, cause, None, 0, 0, None) for name in area.cameras]

    def status(self, area: Area, now_s: float) -> AreaStatus:
        if not (state := self.fresh(now_s)):
            return AreaStatus(self.name, False, area.url, len(area.cameras), 0, [])
        cameras = self.cameras(area, now_s)
        troubles = [
            *(f"Camera {each.name}: {each.problem or each.remark}" for each in cameras if each.problem or each.remark),
            *(f"Receiver {each.name}: {each.problem}" for each in state.receivers if each.problem),
            *[f"Its site file's change was refused: {state.site_problem}"] * bool(state.site_problem),
        ]
        return AreaStatus(self.name, True, area.url, len(cameras), sum(not each.problem for each in cameras), troubles)
