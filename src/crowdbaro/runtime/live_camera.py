"""One camera in the live service: a thread that reads, and one that analyses the newest frames."""

import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from threading import Condition, Event, Thread

from crowdbaro.config.sources import redacted
from crowdbaro.core.frame import Frame, FrameSource, SourceError
from crowdbaro.core.observation import Observation
from crowdbaro.messages.types import CameraStatus
from crowdbaro.pipeline.camera_step import CameraStep
from crowdbaro.pipeline.heat_map import heat_map
from crowdbaro.pipeline.ingest import Playhead, sampled
from crowdbaro.pipeline.monitor import STALE_S
from crowdbaro.pipeline.picture_health import UnusablePictureError

RETRY_S = 1.0
log = logging.getLogger(__name__)


class LiveCamera:
    def __init__(
        self,
        name: str,
        source: FrameSource,
        step: CameraStep,
        deliver: Callable[[str, Observation, float], None],
        *,
        recorded: bool,
        loop: bool,
    ) -> None:
        """`deliver` gets each observation with its frame's arrival time. A `recorded` source plays at its own speed."""
        self._name, self._source, self._step, self._deliver = name, source, step, deliver
        self._recorded, self._loop = recorded, loop
        self._waiting: deque[tuple[Frame, float]] = deque(maxlen=2)
        self._arrived, self._stopping = Condition(), Event()
        self._latest: tuple[Frame, Observation, float] | None = None
        self._problem: str | None = None
        self._problem_s = 0.0
        self._frames = self._dropped = 0
        self._threads = [Thread(target=work, name=name, daemon=True) for work in (self._read, self._analyse)]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        with self._arrived:
            self._arrived.notify()

    def join(self, timeout_s: float) -> None:
        for thread in self._threads:
            thread.join(timeout_s)

    def status(self) -> CameraStatus:
        silence = None if self._fresh() else "no frame is being analysed" if self._latest else "connecting"
        return CameraStatus(self._name, self._problem or silence, self._frames, self._dropped)

    def heat_map(self) -> bytes | None:
        latest = self._fresh()
        return heat_map(*latest, self._step.footprint) if latest else None

    def _fresh(self) -> tuple[Frame, Observation] | None:
        latest = self._latest
        return latest[:2] if latest and time.monotonic() - latest[2] <= STALE_S else None

    def _read(self) -> None:
        while not self._stopping.is_set():
            try:
                self._play()
                if self._recorded and self._loop:
                    continue
                if not self._stopping.is_set():
                    self._report("the stream ended")
            except Exception as error:  # whatever went wrong, the camera must be tried again
                self._report(str(error) if isinstance(error, SourceError) else repr(error))
            if self._recorded and not self._loop:
                return
            self._stopping.wait(RETRY_S)

    def _play(self) -> None:
        playhead, start_s = Playhead(), time.monotonic()
        with closing(sampled(self._source)) as frames:
            for frame in frames:
                if self._stopping.wait(
                    start_s + playhead.advance(frame.t_s) - time.monotonic() if self._recorded else 0
                ):
                    return
                with self._arrived:
                    self._dropped += len(self._waiting) == self._waiting.maxlen
                    self._waiting.append((frame, time.monotonic()))
                    self._arrived.notify()
        if self._recorded:
            self._stopping.wait(start_s + playhead.end_s - time.monotonic())

    def _analyse(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._stopping.is_set())
                if self._stopping.is_set():
                    return
                frame, arrived_s = self._waiting.popleft()
            try:
                observation = self._step(frame)
                self._deliver(self._name, observation, arrived_s)
            except Exception as error:  # the ground goes blind, and the next frame gets its chance
                self._report(str(error) if isinstance(error, SourceError | UnusablePictureError) else repr(error))
            else:
                self._latest = frame, observation, arrived_s
                self._frames += 1
                if arrived_s > self._problem_s:  # a frame from before the fault says nothing of it
                    self._report(None)

    def _report(self, problem: str | None) -> None:
        problem = problem and redacted(problem)
        if problem != self._problem:
            log.warning("Camera %s: %s", self._name, problem or "measuring again")
        self._problem, self._problem_s = problem, time.monotonic() if problem else 0.0
