"""Keeps each camera's last seconds, already blurred, and writes them out around an alert."""

import logging
import time
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from crowdbaro.config.site import Clips
from crowdbaro.core.arrays import Picture
from crowdbaro.core.frame import Frame
from crowdbaro.pipeline.pixels import scaled
from crowdbaro.pipeline.sight import Sight, centres
from crowdbaro.store.clips import ClipFolder

BEFORE_S = AFTER_S = 10
KEPT_PX_PER_M = 16  # where people are largest, so that a face is three pixels
WIDTHS = (16, 240)  # of what is kept
SHOWN_WIDTH = 480
TIDY_EVERY_S = 60
log = logging.getLogger(__name__)


class Reel:
    def __init__(self, sight: Sight) -> None:
        camera = sight.camera
        scales = sight.pixels_per_metre(camera.locate(centres((8, 8), camera.size), sight.height_m))
        width = int(np.clip(camera.size[0] * KEPT_PX_PER_M / np.fmax.reduce(scales, initial=1), *WIDTHS))
        self._size = width, max(1, width * camera.size[1] // camera.size[0])
        self.pictures: deque[tuple[float, Picture]] = deque(maxlen=(BEFORE_S + AFTER_S) * 5)

    def add(self, frame: Frame, taken_s: float) -> None:
        if not self.pictures or taken_s - self.pictures[-1][0] > 0.1:
            self.pictures.append((taken_s, cv2.GaussianBlur(scaled(frame.planes[0], self._size), (0, 0), 0.8)))


class ClipRecorder:
    def __init__(self, data_dir: Path) -> None:
        self._folder, self._writer = ClipFolder(data_dir), ThreadPoolExecutor(1, "clips")
        self._due: deque[tuple[float, str, str, Reel]] = deque()
        self._tidied_s = -float("inf")

    def alerted(self, alert_id: str, reels: Iterable[tuple[str, Reel]]) -> None:
        self._due.extend((time.monotonic() + AFTER_S, alert_id, *each) for each in reels)

    def advance(self, settings: Clips, finishing: bool = False) -> None:
        """Old clips expire even once the site has stopped asking for new ones."""
        now_s = time.monotonic()
        while self._due and (finishing or self._due[0][0] <= now_s):
            end_s, alert_id, camera, reel = self._due.popleft()
            pictures = [each for each in reel.pictures.copy() if each[0] >= end_s - BEFORE_S - AFTER_S]
            self._writer.submit(self._write, alert_id, camera, pictures)
        if now_s - self._tidied_s >= TIDY_EVERY_S:
            self._tidied_s = now_s
            self._writer.submit(self._folder.forget_before, time.time() - settings.keep_hours * 3600)
        if finishing:
            self._writer.shutdown()

    def _write(self, alert_id: str, camera: str, pictures: list[tuple[float, Picture]]) -> None:
        if pictures:
            height, width = pictures[0][1].shape
            size = SHOWN_WIDTH, max(1, SHOWN_WIDTH * height // width // 2) * 2
            try:
                self._folder.write(alert_id, camera, [(t_s, cv2.resize(each, size)) for t_s, each in pictures])
            except Exception as error:  # nobody waits for this thread, so it must tell of its own failure
                log.error("Can't write the clip of camera %s: %s", camera, error)
