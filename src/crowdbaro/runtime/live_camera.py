"""One camera in the live service: a thread that reads, and one that analyses the newest frames."""

import logging
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from threading import Condition, Event, Thread

from crowdbaro.config.sources import redacted
from crowdbaro.core.frame import Frame, FrameSource, SourceError
from crowdbaro.core.observation import Observation
from crowdbaro.core.pressure import MAX_STEP_S, STEP_S
from crowdbaro.messages.types import CameraStatus
from crowdbaro.pipeline.camera_step import CameraStep
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.heat_map import HeatMap
from crowdbaro.pipeline.ingest import Playhead, sampled
from crowdbaro.pipeline.monitor import SLOW_STALE_S
from crowdbaro.pipeline.stream_clock import StreamClock
from crowdbaro.runtime.clip_recorder import Reel
from crowdbaro.runtime.governor import Rate

RETRY_S = 1.0
SLOW_S = 0.4  # from a frame's arrival to its measurement
SLOW_FRAMES = 3  # running, before that is taken for overload
BEHIND = "its frames wait too long: the machine is overloaded, or the engine hangs"
EASED = {
    Rate.HALF: "the machine is overloaded, so it is analysed at half the rate",
    Rate.KEY_FRAMES: "the machine is overloaded, so this calmer ground gets density alone",
}
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Duty:
    """What is done with a camera's frames. It changes with the site file, while the stream stays open."""

    step: CameraStep
    heat_map: HeatMap
    deliver: Callable[[Observation, float], None]  # gets the time at which its frame was taken
    report: Callable[[str], None]
    reel: Reel | None


class LiveCamera:
    def __init__(self, name: str, source: FrameSource, duty: Duty, *, recorded: bool, loop: bool) -> None:
        """A `recorded` source plays at its own speed."""
        self._name, self._source, self.duty, self.rate = name, source, duty, Rate.FULL
        self._recorded, self._loop = recorded, loop
        self._waiting: deque[tuple[Frame, float, str | None]] = deque(maxlen=2)
        self._arrived, self._stopping = Condition(), Event()
        self._latest: tuple[Frame, Observation, HeatMap, float] | None = None
        self._drawn: tuple[Frame, bytes] | None = None
        self._problem: str | None = None
        self._problem_s = self._gap_s = self._delay_s = self._read_frame_s = 0.0
        self._frames = self._dropped = self._slow = 0
        self._threads = [Thread(target=work, name=name, daemon=True) for work in (self._read, self._analyse)]

    @property
    def overloaded(self) -> bool:
        """One that is so slow that it measures nothing any longer counts too, while frames wait for it."""
        return self._slow >= SLOW_FRAMES and (self._fresh() is not None or bool(self._waiting))

    @property
    def starved(self) -> bool:
        """Whether overload leaves its analysed frames too far apart for pressure."""
        return self.overloaded and (self._gap_s > MAX_STEP_S or not self._fresh())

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
        if not (fresh := self._fresh()):
            problem = self._problem or (
                BEHIND if self._waiting else "no frame is coming" if self._latest else "connecting"
            )
            return CameraStatus(self._name, problem, None, self._frames, self._dropped, None)
        if fresh[3] != self._read_frame_s:  # it is in a reading for the first time
            self._read_frame_s, self._delay_s = fresh[3], time.monotonic() - fresh[3]
        remark = EASED.get(self.rate, fresh[1].remark)
        return CameraStatus(self._name, self._problem, remark, self._frames, self._dropped, round(self._delay_s, 3))

    def heat_map(self) -> bytes | None:
        """It is drawn at most once a second, however many screens ask."""
        if not (fresh := self._fresh()):
            return None
        (frame, observation, draw, _), drawn = fresh, self._drawn
        if not (drawn and 0 <= frame.t_s - drawn[0].t_s < 4.5 * STEP_S):
            drawn = self._drawn = frame, draw(frame, observation)
        return drawn[1]

    def _fresh(self) -> tuple[Frame, Observation, HeatMap, float] | None:
        latest = self._latest
        return latest if latest and time.monotonic() - latest[3] <= SLOW_STALE_S else None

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
        playhead, clock, start_s, kept_s = Playhead(), StreamClock(), None, -math.inf
        with closing(sampled(self._source)) as frames:
            for frame in frames:
                if self._recorded:
                    start_s = start_s or time.monotonic()
                    taken_s = start_s + playhead.advance(frame.t_s)
                    self._stopping.wait(taken_s - time.monotonic())
                else:
                    taken_s = clock(frame.t_s, time.monotonic())
                if self._stopping.is_set():
                    return
                if not (self._recorded or clock.flowing):
                    continue
                self._source.gate.key_frames_only = self.rate == Rate.KEY_FRAMES
                if self.rate and 0 < frame.t_s - kept_s < 1.5 * STEP_S:
                    self._dropped += 1
                    continue
                kept_s = frame.t_s
                with self._arrived:
                    self._dropped += len(self._waiting) == self._waiting.maxlen
                    self._waiting.append((frame, taken_s, clock.problem))
                    self._arrived.notify()
        if start_s:
            self._stopping.wait(start_s + playhead.end_s - time.monotonic())

    def _analyse(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._stopping.is_set())
                if self._stopping.is_set():
                    return
                frame, taken_s, mistimed = self._waiting.popleft()
            duty = self.duty
            duty.step.pace.sparing = self.rate != Rate.FULL
            try:
                observation = duty.step(frame)
                if mistimed:
                    observation = replace(observation, velocity=None, remark=mistimed)
                duty.deliver(observation, taken_s)
                if duty.reel:
                    duty.reel.add(frame, taken_s)
            except Exception as error:  # the ground goes blind, and the next frame gets its chance
                self._report(str(error) if isinstance(error, SourceError | UnusablePictureError) else repr(error))
            else:
                self._gap_s = taken_s - self._latest[3] if self._latest else 0
                self._latest, slow = (frame, observation, duty.heat_map, taken_s), time.monotonic() - taken_s > SLOW_S
                self._frames, self._slow = self._frames + 1, self._slow + 1 if slow else 0
                if self._problem and taken_s > self._problem_s:  # a frame from before the fault says nothing of it
                    self._report(None)

    def _report(self, problem: str | None) -> None:
        problem = problem and redacted(problem)
        if problem != self._problem:
            log.warning("Camera %s: %s", self._name, problem or "measuring again")
        if problem:
            self.duty.report(problem)
        self._problem, self._problem_s = problem, time.monotonic()
