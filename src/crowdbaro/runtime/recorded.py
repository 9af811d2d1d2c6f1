"""Run recorded cameras side by side, as fast as they go."""

import heapq
import logging
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from crowdbaro.config.sources import source_kind
from crowdbaro.core.frame import SourceError
from crowdbaro.core.observation import Observation
from crowdbaro.core.tick import Tick
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.ingest import Playhead, sampled
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.pyav_source import duration_s
from crowdbaro.pipeline.replay import Sighting, replay
from crowdbaro.pipeline.setup import Rig, unreadable

BATCH = 25  # sightings that a camera works ahead by
log = logging.getLogger(__name__)


def analyse_recordings(rig: Rig, monitor: Monitor, workers: int) -> Iterator[Tick]:
    """A file that breaks part of the way goes blind from there, and its error is raised once the others have ended."""
    failures: dict[str, SourceError] = {}
    with ThreadPoolExecutor(workers) as pool:
        cameras = [_worked_ahead(_sightings(rig, name, failures), pool) for name in rig.sources]
        yield from replay(monitor, heapq.merge(*cameras, key=lambda sighting: sighting[0]))
    for name, error in failures.items():
        raise unreadable(rig.site, name, error)


def longest_s(rig: Rig) -> float:
    """How long the longest recording says that it is, or 0."""
    sources = [rig.site.source(name) for name in rig.sources]
    return max((duration_s(source) or 0 for source in sources if source_kind(source) == "file"), default=0)


def _sightings(rig: Rig, name: str, failures: dict[str, SourceError]) -> Generator[Sighting, None, None]:
    playhead, told = Playhead(), set()
    try:
        for frame in sampled(rig.sources[name]):
            time_s = playhead.advance(frame.t_s)
            try:
                seen: Observation | str = rig.steps[name](frame)
            except UnusablePictureError as error:
                seen = str(error)
            if (trouble := seen if isinstance(seen, str) else seen.remark) and trouble not in told:
                told.add(trouble)
                log.warning("Camera %s, first at %.1f s: %s", name, time_s, trouble)
            yield time_s, name, seen
    except SourceError as error:
        failures[name] = error


def _worked_ahead(sightings: Iterator[Sighting], pool: ThreadPoolExecutor) -> Iterator[Sighting]:
    def next_batch() -> list[Sighting]:
        return list(islice(sightings, BATCH))

    coming = pool.submit(next_batch)
    while batch := coming.result():
        coming = pool.submit(next_batch)
        yield from batch
