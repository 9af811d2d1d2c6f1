"""A camera's picture in grey, with the ground's density laid over it."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.frame import Frame
from crowdbaro.core.observation import Observation
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.pixels import scaled

WIDTH = 720
# People/m², and the blue, green, red and opacity that stand for it. The page's legend shows the same scale.
SCALE = np.array(
    [
        (0, 200, 130, 60, 0),
        (0.3, 200, 130, 60, 0.35),
        (2, 190, 170, 70, 0.4),
        (3.5, 150, 200, 150, 0.4),
        (4, 40, 190, 250, 0.5),
        (5, 50, 60, 240, 0.55),
        (7, 170, 30, 200, 0.6),
    ]
)
HATCH_PX = 12


def heat_map(frame: Frame, observation: Observation, footprint: Footprint) -> bytes:
    """A JPEG. What the camera doesn't measure is dimmed and hatched."""
    size, shape = (WIDTH, WIDTH * frame.size[1] // frame.size[0]), footprint.blocks[::-1]
    from_cells = footprint.places.to_cells.T
    measured = from_cells.sum(axis=1).astype(np.float32)
    density = from_cells @ observation.fields()[0].ravel() / measured.clip(1e-3)
    tint: Array = np.stack([np.interp(density, SCALE[:, 0], channel) for channel in SCALE.T[1:]], axis=-1).astype(
        np.float32
    )
    tint = cv2.resize(tint.reshape(*shape, 4), size)
    grey = cv2.cvtColor(scaled(frame.planes[0], size), cv2.COLOR_GRAY2BGR)
    picture = cv2.blendLinear(tint[..., :3].astype(np.uint8), grey, tint[..., 3], 1 - tint[..., 3])
    unmeasured = cv2.resize(measured.reshape(shape), size) < 0.5
    stripes = np.add.outer(np.arange(size[1]), np.arange(size[0])) % HATCH_PX == 0
    np.copyto(picture, grey // 2 + (stripes * np.uint8(50))[..., None], where=unmeasured[..., None])
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
