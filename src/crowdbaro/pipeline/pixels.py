"""A frame's planes as the small pictures that the network and the flow take."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Picture, Points
from crowdbaro.core.frame import Frame

WHOLE = np.array([[0, 0], [1, 1]])


def scaled(plane: Picture, size: tuple[int, int]) -> Picture:
    """Halving is several times quicker than averaging areas of any size, so it does the averaging."""
    if plane.shape[1::-1] == size:
        return plane
    while plane.shape[1] >= 4 * size[0]:
        plane = cv2.resize(plane, (plane.shape[1] // 2, max(1, plane.shape[0] // 2)))
    if plane.shape[1] > 1.3 * size[0]:
        plane = cv2.resize(plane, (2 * size[0], 2 * size[1]))
    return cv2.resize(plane, size)


def rgb(frame: Frame, size: tuple[int, int], crop: Points = WHOLE) -> Picture:
    """Both sides of `size` are even. `crop` is a top left and a bottom right, as shares of the picture."""
    (left, top), (right, bottom) = np.rint(crop * frame.size / 2).astype(int)
    (y, u, v), half = frame.planes, (size[0] // 2, size[1] // 2)
    chroma = cv2.merge([scaled(plane[top:bottom, left:right], half) for plane in (u, v)])
    return cv2.cvtColorTwoPlane(
        scaled(y[2 * top : 2 * bottom, 2 * left : 2 * right], size), chroma, cv2.COLOR_YUV2RGB_NV12
    )
