"""A blurred picture. The network misses a third of the heads at the blur that is refused here."""

from collections.abc import Sequence

import cv2
import numpy as np

from crowdbaro.core.arrays import Picture
from crowdbaro.pipeline.health import UnusablePictureError

LEAST_SHARPNESS = 0.3  # sharp crowds have 0.65 to 1.25
LEAST_OF_USUAL = 0.42
FORGETTING = 0.02  # for each count


class Focus:
    def __init__(self) -> None:
        self._usual: float | None = None

    def check(self, pictures: Sequence[Picture]) -> None:
        """`pictures` are the network's own, so blur is measured against the size of a head."""
        now = sharpness(pictures)
        usual = self._usual or now
        if now < max(LEAST_SHARPNESS, LEAST_OF_USUAL * min(usual, 1.1)):
            raise UnusablePictureError("the picture is blurred")
        self._usual = usual + FORGETTING * (now - usual)


def sharpness(pictures: Sequence[Picture]) -> float:
    """Detail of about 3 cm over detail of about 12 cm. Anything finer is mostly noise."""
    energy = np.full(2, 1e-6)
    for picture in pictures:
        fine = cv2.pyrDown(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        for index, level in enumerate((fine, cv2.pyrDown(cv2.pyrDown(fine)))):
            energy[index] += cv2.norm(cv2.Laplacian(level, cv2.CV_16S), cv2.NORM_L2SQR) * fine.size / level.size
    return float(np.sqrt(energy[0] / energy[1]))
