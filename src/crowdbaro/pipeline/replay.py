"""Drive the monitor from recorded observations, with the recording's time in place of a clock."""

import math
from collections.abc import Iterable, Iterator

from crowdbaro.core.observation import Observation
from crowdbaro.core.pressure import STEP_S
from crowdbaro.core.tick import Tick
from crowdbaro.pipeline.monitor import Monitor

# Seconds into the recording, the source's name, and what it observed or else why its frame was no use.
Sighting = tuple[float, str, Observation | str]
SLACK_S = 1e-4


def replay(monitor: Monitor, sightings: Iterable[Sighting]) -> Iterator[Tick]:
    """`sightings` come in order of time."""
    due_s, time_s = math.inf, -math.inf
    for time_s, source, observation in sightings:
        due_s = time_s if due_s == math.inf else due_s
        while due_s < time_s - SLACK_S:
            yield monitor.tick(due_s)
            due_s += STEP_S
        if isinstance(observation, str):
            monitor.report(source, observation)
        else:
            monitor.observe(source, observation, time_s)
    if due_s < time_s + STEP_S:
        yield monitor.tick(due_s)
