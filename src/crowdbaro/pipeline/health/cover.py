"""Parts of a picture that show nothing: dark, dazzled, or with something over the lens."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture
from crowdbaro.core.recent import Recent
from crowdbaro.pipeline.flow import halved
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.sight import tile_of

TILES = (24, 16)
DARK, BLACK, WHITE = 34, 24, 228  # grey levels, on video's scale of 16 to 235
LEAST_RANGE = 6  # grey levels between the tiles of a picture that shows anything
FEATURELESS, TEXTURED = 2.0, 5.0  # mean distance from the local mean, in hundredths of it
KEPT = 0.3  # of its texture: a tile that keeps less has lost it
# People can't clear ground this many cells deep in this many seconds, so whatever does is over the lens.
TOO_SUDDEN = ((3, 0.5), (11, 2.5))
LEAST_SHARE = 0.04  # of the picture, or it may be a lorry or a tent
BLOB = np.ones((3, 3), np.uint8)


class Cover:
    def __init__(self, footprint: Footprint) -> None:
        sight, size = footprint.sight, footprint.sight.camera.size
        self._view = sight.view
        self.of_cells = tile_of(sight.pixels(self._view.grid.nodes()), TILES, size)
        self._used = np.unique(tile_of(footprint.pixels, TILES, size))
        self._textures = Recent(TOO_SUDDEN[-1][1])
        self._before = np.zeros(TILES[0] * TILES[1], np.float32)  # the texture that each covered tile had
        self.texture = 0.0  # of the measured part

    def hidden(self, t_s: float, luma: Picture, lit: Picture) -> Array:
        """Which tiles show nothing. Raises if none shows anything."""
        small = cv2.resize(luma, (TILES[0] * 4, TILES[1] * 4))
        level = halved(halved(small)).ravel()
        # Halved first, so that sensor noise doesn't pass for texture.
        half = halved(lit)
        contrast = cv2.resize(cv2.absdiff(half, cv2.blur(half, (5, 5))), (TILES[0] * 8, TILES[1] * 8)).astype(
            np.float32
        )
        texture = halved(halved(halved(contrast))).ravel()
        self.texture = float(texture[self._used].mean())
        ordered = np.sort(level[self._used])
        darkest, brightest = ordered[len(ordered) // 25], ordered[-1 - len(ordered) // 25]
        if brightest < DARK and np.percentile(small, 97) < DARK:
            raise UnusablePictureError("the picture is too dark")
        if (
            brightest - darkest < LEAST_RANGE
            and self.texture < FEATURELESS
            and np.ptp(np.percentile(level, [4, 96])) < LEAST_RANGE
        ):
            raise UnusablePictureError("the picture is blank: dazzled or covered")
        self._notice_sudden_loss(*self._textures.add(t_s, texture))
        hidden = (self._before > 0) | _blobs((level < BLACK) | ((level > WHITE) & (texture < FEATURELESS)))
        if hidden.any():
            # A tile that is half covered keeps half its texture, and loses half its people.
            hidden = cv2.dilate(hidden.reshape(TILES[::-1]).astype(np.uint8), BLOB).ravel() > 0
        if hidden[self._used].all():
            raise UnusablePictureError("the picture is covered")
        return np.asarray(hidden)

    def _notice_sudden_loss(self, ages_s: Array, textures: Array) -> None:
        now = textures[-1]
        if (back := (self._before > 0) & (now > np.minimum(2 * KEPT * self._before, TEXTURED))).any():
            self._before *= _blobs((self._before > 0) & ~back)  # what is left in ones and twos is bare floor
        for cells, within_s in TOO_SUDDEN:
            earlier = textures[(ages_s <= within_s).argmax()]
            lost = (earlier > TEXTURED) & (now < KEPT * earlier)
            if lost.mean() >= LEAST_SHARE:
                ground = (lost[self.of_cells] & self._view.measured).astype(np.uint8)
                if cv2.erode(ground, np.ones((cells, cells), np.uint8), borderValue=0).any():
                    self._before[lost] = earlier[lost]


def _blobs(tiles: Array) -> Array:
    if tiles.mean() < LEAST_SHARE:
        return np.zeros_like(tiles)
    return np.asarray(cv2.morphologyEx(tiles.reshape(TILES[::-1]).astype(np.uint8), cv2.MORPH_OPEN, BLOB).ravel() > 0)
