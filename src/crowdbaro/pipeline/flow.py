"""Optical flow between a camera's frames, 0.4 s apart."""

from collections import deque

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.frame import Frame
from crowdbaro.core.pressure import MAX_STEP_S, VELOCITY_SPAN_S

FLOW_PIXELS = (50_000, 140_000)  # the least and the most
FINE_M = 0.22  # ground under one of the flow's pixels, where that can be afforded
LIGHT_WINDOW = 15  # pixels of the flow's picture
LIT_MEAN = 100


def flow_size(size: tuple[int, int], metres_per_pixel: float) -> tuple[int, int]:
    """Flow is good to a few hundredths of a pixel, so a slanted view needs more pixels than one from above."""
    zoom = min(1, np.clip(metres_per_pixel / FINE_M, *np.sqrt(np.array(FLOW_PIXELS) / (size[0] * size[1]))))
    return max(32, round(size[0] * zoom)), max(32, round(size[1] * zoom))


def evenly_lit(luma: Picture) -> Picture:
    """Brightness over its local mean, so that a stage light or a change of exposure doesn't look like motion."""
    local = cv2.add(cv2.blur(luma, (LIGHT_WINDOW, LIGHT_WINDOW)), np.full_like(luma, 4))
    return cv2.divide(luma, local, scale=LIT_MEAN)


class Flow:
    def __init__(self) -> None:
        self._earlier: deque[tuple[Frame, Picture]] = deque(maxlen=2)
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(0)
        self._dis.setPatchStride(6)
        self._dis.setGradientDescentIterations(12)

    def __call__(self, frame: Frame, picture: Picture) -> tuple[Array, Frame] | None:
        """Where each pixel was a moment ago, as an offset, and that moment's frame. None after a gap or a jump."""
        earlier = self._earlier
        if earlier and not 0 < frame.t_s - earlier[-1][0].t_s <= MAX_STEP_S:
            earlier.clear()
        then = min(earlier, key=lambda each: abs(frame.t_s - each[0].t_s - VELOCITY_SPAN_S), default=None)
        earlier.append((frame, picture))
        if then is None:
            return None
        return self._dis.calc(picture, then[1], None), then[0]  # type: ignore[call-overload]
