"""Tests as timelines: what a crowd does, and for how long, through the real monitor."""

import numpy as np

from crowdbaro.config.site import Site
from crowdbaro.core.observation import Observation, Places, View
from crowdbaro.pipeline.monitor import Monitor

SQUARE = [[0, 0], [8, 0], [8, 8], [0, 8]]


def make_site(**keys):
    return Site.model_validate({"name": "test", "zones": {"square": {"polygon": SQUARE}}} | keys)


def lattice(pitch_m=0.25, low=-3, high=11):
    steps = np.arange(low + pitch_m / 2, high, pitch_m)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


WORLD = lattice()


def view_of(ground, west=-np.inf, east=np.inf):
    x = ground.grid.nodes()[..., 0]
    whole = View.of_everything(ground)
    return View(ground, whole.patch, whole.grid, ((x >= west) & (x < east)).astype(np.float32))


def places_in(view, west=-np.inf, east=np.inf):
    inside = (WORLD[:, :1] >= west - 0.25) & (WORLD[:, :1] < east - 0.25)
    return Places.at(view, np.where(inside, WORLD, np.nan)[:, None])


def swaying(pressure, density):
    """A velocity that goes round once in 1.25 s, so that a window holds whole turns and hardly any trend."""
    return lambda t_s: np.sqrt(pressure / density) * np.array([np.cos(1.6 * np.pi * t_s), np.sin(1.6 * np.pi * t_s)])


def calm(seconds, density=3.5):
    return seconds, density, lambda t_s: np.zeros(2)


def surge(seconds, pressure=0.03, density=4.5):
    return seconds, density, swaying(pressure, density)


def blind(seconds):
    return seconds, None, None


def without_motion(seconds, density=3.5):
    return seconds, density, None


def observation(places, t_s, density, velocity):
    people = np.full(len(WORLD), density / 16)
    return Observation(t_s, places, people, None if velocity is None else np.broadcast_to(velocity, WORLD.shape))


def ticks(*phases, resume=(), **site_keys):
    site = make_site(**site_keys)
    places = places_in(view_of(site.ground()))
    monitor, results = Monitor(site, {"camera": places.view}), []
    monitor.alerts.resume(resume)
    for seconds, density, velocity in phases:
        for _ in range(round(seconds * 5)):
            t_s = len(results) / 5
            if density is not None:
                monitor.observe("camera", observation(places, t_s, density, velocity and velocity(t_s)), t_s)
            results.append(monitor.tick(t_s))
    return results


def play(*phases, **options):
    return [event for tick in ticks(*phases, **options) for event in tick.events]


def states(events, kind):
    return [event.state for event in events if event.kind == kind]


def levels(events, kind):
    return [event.level if event.state == "firing" else "resolved" for event in events if event.kind == kind]
