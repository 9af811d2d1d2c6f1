"""A camera that no longer points where it was calibrated.

Scenery is the witness. Where the crowd fills the picture, only a jump that no crowd could make gives a knock away.
"""

import math

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.frame import Frame
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.health.landmarks import ENOUGH, Landmarks
from crowdbaro.pipeline.pixels import scaled

PIXELS = 130_000  # of the picture that landmarks are found in
MOVED = 0.015  # of the picture's width
LEAST_MOVE_PX = 12  # of the camera's own, or a small picture's shake would count
JUMP_M = 0.4  # within LOOK_EVERY_S, from rest to rest
JOLT = 0.6  # of the usual likeness between one frame and the next
LOOK_EVERY_S = 0.35
SURE_S = 1.5
CROWD = 10  # people


class Aim:
    def __init__(self, footprint: Footprint) -> None:
        sight, (width, height) = footprint.sight, footprint.sight.camera.size
        zoom = min(1, math.sqrt(PIXELS / (width * height)))
        self._size = max(1, round(width * zoom)), max(1, round(height * zoom))
        self._allowed = ~sight.mask(self._size, 8)
        self._allowed[: self._size[1] // 14] = self._allowed[-self._size[1] // 14 :] = False  # captions never move
        probes = footprint.pixels[:: 1 + len(footprint.pixels) // 100]
        self._probes, self._metres = probes * zoom, sight.metres_per_pixel(probes) / zoom
        self._tolerance_px = max(MOVED * width, LEAST_MOVE_PX) * zoom
        self.fingerprint = str(sight.camera.position.round(1).tolist())  # of calibrations that come from files
        self.home: Landmarks | None = None  # the scenery's, as the calibrated camera saw it
        self._previous: tuple[Frame, Picture] | None = None
        self._likeness = 0.0
        self._doubt: _Doubt | None = None

    def jolted(self, frame: Frame, lit: Picture, people: float) -> bool:
        """Whether the picture has just changed all over. That starts a doubt, for `check` to settle."""
        coarse = cv2.resize(cv2.blur(lit, (3, 3)), None, fx=1 / 3, fy=1 / 3).astype(np.float32)
        coarse -= coarse.mean()
        coarse /= np.linalg.norm(coarse) + 1e-6
        previous, self._previous = self._previous, (frame, coarse)
        if previous is None:
            return False
        likeness = float(np.vdot(coarse, previous[1]))
        jolted, self._likeness = likeness < JOLT * self._likeness, self._likeness + 0.2 * (likeness - self._likeness)
        if jolted and not self._doubt:
            just_before = 0 < frame.t_s - previous[0].t_s < 1
            self._doubt = _Doubt(frame.t_s, self._landmarks(previous[0]) if just_before else None, people)
        return jolted

    def look_around(self, frame: Frame, scenery: Array) -> None:
        """Now and then: catch a slow slip, and learn the scenery again as the light changes."""
        if self._doubt:
            return
        now = self._landmarks(
            frame, cv2.resize(scenery.astype(np.uint8), self._size, interpolation=cv2.INTER_NEAREST) > 0
        )
        move, agreeing = (self.home and self.home.move_to(now)) or (np.eye(2, 3), 0)
        if self._moved(move):
            self._doubt = _Doubt(frame.t_s, None, 0)
        elif len(now) >= 3 * ENOUGH and agreeing < max(2 * ENOUGH, len(now) / 8):
            self.home = Landmarks(cv2.transform(now.pixels[None], cv2.invertAffineTransform(move))[0], now.descriptors)

    def check(self, frame: Frame, people: float) -> bool:
        """Whether the camera is taken to be in place. Raises once it is sure not to be."""
        if not (doubt := self._doubt):
            return True
        if not 0 <= frame.t_s - doubt.looked_s < (1 if doubt.sure else LOOK_EVERY_S):
            doubt.looked_s, doubt.cause = frame.t_s, self._cause(self._landmarks(frame), doubt, people)
            doubt.sure = doubt.sure or not 0 <= frame.t_s - doubt.since_s < SURE_S
            if not doubt.cause:
                self._doubt = None
        if doubt.cause and doubt.sure:
            raise UnusablePictureError(f"{doubt.cause}; aim it as it was, or calibrate it again")
        return not doubt.cause or doubt.looked_s - doubt.since_s < SURE_S / 2  # one look may catch a gust

    def _cause(self, now: Landmarks, doubt: "_Doubt", people: float) -> str | None:
        knocked = "the camera has been moved"
        if self.home and (found := self.home.move_to(now)):
            return knocked if self._moved(found[0]) else None
        if doubt.before and (found := doubt.before.move_to(now)):
            doubt.jump = found[0] if doubt.jump is None else doubt.jump
            at_rest = doubt.sure or not self._moved(found[0] - doubt.jump + np.eye(2, 3))
            return knocked if self._moved(found[0], JUMP_M) and at_rest else None
        if doubt.sure or (doubt.before and (self.home or CROWD <= doubt.people > 2 * people)):
            return doubt.cause or "the picture no longer shows the same place"
        return None

    def _moved(self, move: Array, least_m: float = 0) -> bool:
        shifts = self._probes @ move[:, :2].T + move[:, 2] - self._probes
        metres = np.linalg.norm(np.einsum("nij,nj->ni", self._metres, shifts), axis=1)
        return bool(np.median(np.linalg.norm(shifts, axis=1)) > self._tolerance_px and np.nanmedian(metres) >= least_m)

    def _landmarks(self, frame: Frame, where: Array | bool = True) -> Landmarks:
        return Landmarks.find(scaled(frame.planes[0], self._size), self._allowed & where)


class _Doubt:
    def __init__(self, t_s: float, before: Landmarks | None, people: float) -> None:
        self.since_s = self.looked_s = t_s
        self.before, self.people = before, people
        self.jump: Array | None = None  # the move that was first seen
        self.cause: str | None = None
        self.sure = False
