"""Made-up crowds that the pressure rule must tell apart. Their motion is prescribed; no forces are modelled."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array, Points
from crowdbaro.core.pressure import STEP_S
from crowdbaro.pipeline.trajectory_file import Trajectories
from crowdbaro.sim.figures import spaced_points

LENGTH_M, WIDTH_M = 8, 4  # of the zone, which is a stretch of a corridor along x
SECONDS = 40
ONSET_S = 15
ROCKING_M = 0.045  # from foot to foot, at the head, for anyone who is walking
Velocity = Callable[[Points, float, float], Array]  # as x + iy, from each person's start, the time and a random angle


@dataclass(frozen=True)
class Case:
    density: float
    velocity: Velocity
    dangerous: bool = False  # from ONSET_S on

    def tracks(self, seed: int) -> Trajectories:
        rng, times_s = np.random.default_rng(seed), np.arange(0, SECONDS, STEP_S)
        start = spaced_points(rng, np.array([-30, 0.25]), np.array([LENGTH_M + 18, WIDTH_M - 0.1]), self.density)
        angle = rng.uniform(0, 2 * np.pi)
        velocity = np.array([np.broadcast_to(self.velocity(start, t_s, angle), len(start)) for t_s in times_s]).T
        # People in a dense queue fall roughly into step, so their rocking doesn't average out.
        phase = rng.normal(start[:, :1] * 0.5, 0.7) + 2 * np.pi * rng.uniform(0.5, 0.7) * times_s
        rocking = 1j * ROCKING_M * np.sin(phase) * (abs(velocity.real) / 0.3).clip(0, 1)
        fidget = rng.normal(0, 0.004, (*velocity.shape, 2)).cumsum(axis=1) @ [1, 1j]
        world = (start @ [1, 1j])[:, None] + velocity.cumsum(axis=1) * STEP_S + rocking + fidget
        person, step = np.nonzero(abs(world.real - LENGTH_M / 2) < LENGTH_M / 2 + 4)
        return Trajectories(
            person, times_s[step], np.column_stack([world.real[person, step], world.imag[person, step]])
        )


def site() -> Site:
    zone, corridor = ([[-m, 0], [LENGTH_M + m, 0], [LENGTH_M + m, WIDTH_M], [-m, WIDTH_M]] for m in (0, 10))
    return Site.model_validate({"name": "simulated", "walkable": [corridor], "zones": {"corridor": {"polygon": zone}}})


def _setting_off(start: Points, t_s: float, _: float) -> Array:
    """The front goes first, and the start runs back through the crowd at a metre a second."""
    return np.asarray(0.5 * np.clip((t_s - ONSET_S - (LENGTH_M - start[:, 0])) / 2, 0, 1))


def _counterflow(start: Points, _t_s: float, angle: float) -> Array:
    return np.where(np.sin(2 * np.pi * start[:, 1] / WIDTH_M + angle) > 0, 0.35, -0.35)


def _stop_and_go(period_s: float) -> Velocity:
    return lambda start, t_s, angle: 0.15 * (1 + np.sin(2 * np.pi * (t_s + start[:, 0]) / period_s + angle))


def _surging(speed_m_s: float, drift_m_s: float = 0) -> Velocity:
    def velocity(start: Points, t_s: float, angle: float) -> Array:
        waves = np.sin(1.7 * t_s + 0.6 * start[:, 0] + angle) + 1j * np.sin(2.3 * t_s - 0.4 * start[:, 0] + 2 * angle)
        return np.asarray(drift_m_s + speed_m_s * np.clip(t_s - ONSET_S, 0, 1) * waves)

    return velocity


CASES = {
    "packed and standing": Case(6, _surging(0)),
    "a dense crowd shuffles on": Case(4.5, _surging(0, 0.3)),
    "a dense crowd sets off": Case(5, _setting_off),
    "counterflow in lanes": Case(3.5, _counterflow),
    "stop-and-go waves, 12 s": Case(3.8, _stop_and_go(12)),
    "stop-and-go waves, 30 s": Case(4.5, _stop_and_go(30)),
    "a standing crowd surges": Case(5, _surging(0.1), dangerous=True),
    "a thinner crowd surges harder": Case(3.4, _surging(0.15), dangerous=True),
    "a moving crowd surges": Case(5.5, _surging(0.12, 0.2), dangerous=True),
}
