"""How many cameras this machine holds, from what one really costs."""

import os
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from crowdbaro.core.frame import SourceError
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.ingest import Playhead, sampled
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.setup import Rig, unreadable

WARM_UP_S = 2.0  # of video: the first counts set the engine up
USABLE = 0.5  # of the cores; the rest is for the network, the page and the broker, and keeps delay short


@dataclass(frozen=True)
class Cost:
    camera: str
    size: tuple[int, int]
    cores: float


def camera_cost(rig: Rig, name: str, seconds: float) -> Cost:
    """Its whole pipeline, decoding included, over that much of its video, and counting as often as in a surge.

    A file plays at its own speed, as work that comes in short bursts costs more than the same work in one run.
    """
    opened_s = time.monotonic()
    monitor, playhead, start = Monitor(rig.site, rig.views), Playhead(), None
    try:
        with closing(sampled(rig.sources[name])) as frames:
            for frame in frames:
                t_s = playhead.advance(frame.t_s)
                time.sleep(max(0, opened_s + t_s - time.monotonic()))
                start = start or ((t_s, time.process_time()) if t_s >= WARM_UP_S else None)
                rig.steps[name].pace.hurry()
                with suppress(UnusablePictureError):
                    monitor.observe(name, rig.steps[name](frame), t_s)
                monitor.tick(t_s)
                if t_s >= WARM_UP_S + seconds:
                    break
        if not start or t_s - start[0] < 1:
            raise SourceError(f"it is too short to time; it needs over {WARM_UP_S + 1:g} s")
    except SourceError as error:
        raise unreadable(rig.site, name, error) from None
    return Cost(name, frame.size, (time.process_time() - start[1]) / (t_s - start[0]))


def cores() -> float:
    """Those that this process may use, which in a container can be far fewer than the machine has."""
    allowed = float(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        allowed = min(allowed, quota / period)
    return allowed
