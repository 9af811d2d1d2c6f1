"""Optical flow between a camera's frames, 0.4 s apart.

DIS at half size finds the large motions, and one Lucas-Kanade step at full size makes them exact. That costs under half
of DIS at full size, which also reads a slow crowd's motion a tenth too low.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.frame import Frame
from crowdbaro.core.pressure import MAX_STEP_S, VELOCITY_SPAN_S

FLOW_PIXELS = (50_000, 140_000)  # the least and the most
FINE_M = 0.22  # ground under one of the flow's pixels, where that can be afforded
BLOCK_PX = 4  # a side of the square that has one flow
PATCH_PX = 12  # the picture's sides are multiples of this
LIGHT_WINDOW = 15  # pixels of the flow's picture
LIT_MEAN = 100
CUT = 0.35  # of what two unrelated pictures differ by, that is left after the flow


@dataclass(frozen=True, eq=False)
class Moved:
    offsets: Array  # (rows, columns, 2) of blocks: where each was, in pixels
    texture: Array  # of each block: the squared gradient along whichever axis has less
    then: Frame


def flow_size(size: tuple[int, int], metres_per_pixel: float) -> tuple[int, int]:
    """Flow is good to a few hundredths of a pixel, so a slanted view needs more pixels than one from above."""
    zoom = min(1, np.clip(metres_per_pixel / FINE_M, *np.sqrt(np.array(FLOW_PIXELS) / (size[0] * size[1]))))
    width, height = (max(6, round(side * zoom / PATCH_PX)) * PATCH_PX for side in size)
    return width, height


def evenly_lit(luma: Picture) -> Picture:
    """Brightness over its local mean, so that a stage light or a change of exposure doesn't look like motion."""
    local = cv2.add(cv2.blur(luma, (LIGHT_WINDOW, LIGHT_WINDOW)), np.full_like(luma, 4))
    return cv2.divide(luma, local, scale=LIT_MEAN)


def halved(image: Array) -> Array:
    return cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2), interpolation=cv2.INTER_AREA)


class Flow:
    def __init__(self) -> None:
        self._earlier: deque[tuple[Frame, Array, Picture]] = deque(maxlen=2)
        self._unexplained: float | None = None  # of late
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(0)
        self._dis.setPatchStride(7)
        self._dis.setGradientDescentIterations(6)

    def __call__(self, frame: Frame, picture: Picture) -> Moved | None:
        """None after a gap, a jump in time or a cut."""
        earlier, now, half = self._earlier, picture.astype(np.float32), halved(picture)
        if earlier and not 0 < frame.t_s - earlier[-1][0].t_s <= MAX_STEP_S:
            earlier.clear()
        found = min(earlier, key=lambda each: abs(frame.t_s - each[0].t_s - VELOCITY_SPAN_S), default=None)
        earlier.append((frame, now, half))
        if found is None:
            return None
        then, before, half_before = found
        rough = self._dis.calc(half, half_before, None) * 2  # type: ignore[call-overload]
        how = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
        left = now - cv2.remap(before, cv2.resize(rough, picture.shape[::-1]), None, how, None, cv2.BORDER_REPLICATE)
        unexplained = cv2.norm(left, cv2.NORM_L2SQR) / (2 * left.size * (cv2.meanStdDev(now)[1].item() ** 2 + 1))
        usual = unexplained if self._unexplained is None else self._unexplained
        self._unexplained = usual + 0.1 * (unexplained - usual)
        if unexplained > max(CUT, 3 * usual):  # a seam in the video: the frames before it are no use
            earlier.popleft()
            return None
        across, down = (cv2.Sobel(now, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
        xx, xy, yy, xt, yt = map(_around, (across * across, across * down, down * down, across * left, down * left))
        xx, yy = xx + 1, yy + 1  # where there is no texture, the rough flow stands
        step = cv2.merge([yy * xt - xy * yt, xx * yt - xy * xt]) / (xx * yy - xy * xy)[..., None]
        return Moved(halved(rough) + step.clip(-1, 1), np.minimum(xx, yy) - 1, then)


def _around(values: Array) -> Array:
    """The mean in and around each block."""
    return cv2.GaussianBlur(halved(halved(values)), (3, 3), 0.6)
