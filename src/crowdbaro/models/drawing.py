"""A picture with its density map and head points drawn over it."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.models.pictures import resized

FULL_COLOUR = 0.05  # people in a cell, at least: an empty picture's residue must not light up


def drawn(picture: Picture, people: Array, heads: Points | None = None, longest_side: int = 4096) -> bytes:
    """A JPEG."""
    zoom = min(1, longest_side / max(picture.shape[:2]))
    size = max(1, round(picture.shape[1] * zoom)), max(1, round(picture.shape[0] * zoom))
    heat = cv2.resize(np.sqrt(people / max(people.max(), FULL_COLOUR)), size)
    colours, opacity = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_TURBO), (heat * 2).clip(max=0.55)
    canvas = cv2.blendLinear(colours, cv2.cvtColor(resized(picture, size), cv2.COLOR_RGB2BGR), opacity, 1 - opacity)
    for centre in [] if heads is None else (heads * zoom).astype(int).tolist():
        cv2.circle(canvas, centre, 3, (0, 0, 0), -1)
        cv2.circle(canvas, centre, 2, (255, 255, 255), -1)
    return cv2.imencode(".jpg", canvas, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
