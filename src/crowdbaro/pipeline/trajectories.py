"""Tracked people as observations, for the same pressure and alert code that cameras feed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from crowdbaro.config.site import Site
from crowdbaro.core.arrays import Array
from crowdbaro.core.observation import Observation, Places, View
from crowdbaro.core.pressure import STEP_S, VELOCITY_SPAN_S
from crowdbaro.core.tick import Tick
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.replay import SLACK_S, Sighting, replay
from crowdbaro.pipeline.trajectory_file import Trajectories

LOST_S = 2.0  # after a longer gap, an id is taken for a new person
SOURCE = "trajectories"


def analyse_trajectories(site: Site, tracks: Trajectories) -> tuple[Monitor, Iterator[Tick]]:
    tracks = replace(tracks, world=site.coordinates.to_metres(tracks.world))
    view = View.of_everything(site.ground())
    if not len(view.ground.areas_at(tracks.world[:: 1 + len(tracks.world) // 100_000])[0]):
        (west, south), (east, north) = tracks.world.min(axis=0), tracks.world.max(axis=0)
        raise site.error(
            "zones",
            f"nobody enters any; the trajectories span x {west:.1f} to {east:.1f} m and y {south:.1f} to {north:.1f} m",
        )
    monitor = Monitor(site, {SOURCE: view})
    return monitor, replay(monitor, _sightings(tracks, view))


def _sightings(tracks: Trajectories, view: View) -> Iterator[Sighting]:
    times_s = np.arange(tracks.t_s.min(), tracks.t_s.max() + SLACK_S, STEP_S)
    starts = np.flatnonzero((np.diff(tracks.person) != 0) | (np.diff(tracks.t_s) > LOST_S)) + 1
    pieces = zip(np.split(tracks.t_s, starts), np.split(tracks.world, starts), strict=True)
    states = np.concatenate([_states(own_s, world, times_s) for own_s, world in pieces])
    states = states[states[:, 0].argsort(kind="stable")]
    ends = np.searchsorted(states[:, 0], np.arange(len(times_s) + 1))
    for t_s, first, end in zip(times_s.tolist(), ends, ends[1:], strict=False):
        now = states[first:end]
        velocity = now[:, 3:] if times_s[0] < t_s < times_s[-1] else None  # it needs a moment on either side
        yield t_s, SOURCE, Observation(t_s, Places.at(view, now[:, None, 1:3]), np.ones(len(now)), velocity)


def _states(own_s: Array, world: Array, times_s: Array) -> Array:
    """One person's (step, x, y, vx, vy) at each step that they are there for. Velocity is NaN at the two ends."""
    steps = np.arange(*np.searchsorted(times_s, [own_s[0] - SLACK_S, own_s[-1] + SLACK_S]))
    moments_s = times_s[steps] + np.array([[-0.5], [0], [0.5]]) * VELOCITY_SPAN_S
    before, now, after = np.stack([np.interp(moments_s, own_s, axis) for axis in world.T], axis=-1)
    tracked = (moments_s[0] >= own_s[0] - SLACK_S) & (moments_s[2] <= own_s[-1] + SLACK_S)
    return np.column_stack([steps, now, np.where(tracked[:, None], (after - before) / VELOCITY_SPAN_S, np.nan)])
