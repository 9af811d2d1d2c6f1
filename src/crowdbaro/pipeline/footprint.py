"""Where each block of the network's output lands on the ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crowdbaro.core.arrays import Array
from crowdbaro.core.observation import Places
from crowdbaro.models.model import ModelInfo
from crowdbaro.pipeline.sight import THIRDS, Sight
from crowdbaro.pipeline.strips import strips_of


class Footprint:
    """A place is a block that shows measured ground."""

    def __init__(self, sight: Sight, model: ModelInfo) -> None:
        self.sight, self.strips = sight, strips_of(sight, model)
        pixels = np.concatenate([strip.pixels for strip in self.strips])
        block_px = np.concatenate([np.broadcast_to(strip.block_px, strip.pixels.shape) for strip in self.strips])
        shares = np.concatenate([strip.shares for strip in self.strips])
        own = np.flatnonzero(shares)
        # A far block covers metres of ground, so each is spread over nine points.
        places = Places.at(sight.view, sight.measured_at(pixels[own, None] + THIRDS * block_px[own, None]))
        used = np.flatnonzero(np.diff(places.to_cells.indptr))
        self.places = replace(places, to_cells=places.to_cells[:, used], place=np.searchsorted(used, places.place))
        self._blocks = own[used]
        self._shares, self.pixels = shares[self._blocks], pixels[self._blocks]
        self.cells = sight.view.grid.nearest_cell(np.nan_to_num(sight.camera.locate(self.pixels, sight.height_m)))

    def at_places(self, maps: Sequence[Array]) -> Array:
        """People at each place, from those in each block of each strip."""
        return np.asarray(np.concatenate(maps).take(self._blocks) * self._shares)
