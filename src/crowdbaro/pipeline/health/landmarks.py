"""Corners of a picture that can be found again, and how far they have moved."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture, Points

ENOUGH = 12  # landmarks that agree
SPACING_PX = 7
AGREE_PX = 2.0
DISTINCT = 0.8  # a match's distance over the next best's
OUTVOTED = 3  # times as many have moved as have stayed


@dataclass(frozen=True, eq=False)
class Landmarks:
    """They hold no picture: only places, and 32 bytes that tell each corner from the others."""

    pixels: Points
    descriptors: Array

    @classmethod
    def find(cls, luma: Picture, allowed: Array) -> "Landmarks":
        # ORB's own detector would spend all its corners on the crowd, where they are strongest.
        found = cv2.goodFeaturesToTrack(
            even := cv2.equalizeHist(luma), 900, 0.004, SPACING_PX, mask=allowed.astype(np.uint8)
        )
        corners: Sequence[cv2.KeyPoint] = (
            [] if found is None else [cv2.KeyPoint(u, v, 21, 0) for u, v in found.reshape(-1, 2).tolist()]
        )
        corners, descriptors = cv2.ORB.create(nlevels=1, edgeThreshold=12, patchSize=21).compute(even, corners)
        if not corners:
            return cls(np.empty((0, 2), np.float32), np.empty((0, 32), np.uint8))
        return cls(np.asarray(cv2.KeyPoint.convert(corners)), descriptors)

    def __len__(self) -> int:
        return len(self.pixels)

    def move_to(self, later: "Landmarks") -> tuple[Array, int] | None:
        """The (2, 3) shift, turn and zoom that takes these to `later`, and how many agree. None if too few do."""
        if min(len(self), len(later)) < ENOUGH:
            return None
        pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(self.descriptors, later.descriptors, 2)
        matched = [(best.queryIdx, best.trainIdx) for best, other in pairs if best.distance < DISTINCT * other.distance]
        if len(matched) < ENOUGH:
            return None
        then, now = (each.pixels[indices] for each, indices in zip((self, later), np.transpose(matched), strict=True))
        move, agreeing = cv2.estimateAffinePartial2D(then, now, ransacReprojThreshold=AGREE_PX)
        stayed = int((np.linalg.norm(now - then, axis=1) < AGREE_PX).sum())
        moved = 0 if move is None else int(agreeing.sum())
        if stayed >= max(ENOUGH, moved / OUTVOTED) and moved > 1.2 * stayed:
            return np.eye(2, 3), stayed  # a bus has pulled away, and the rest is where it was
        return (move, moved) if moved >= ENOUGH else None
