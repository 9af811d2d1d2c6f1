"""A camera's pictures to velocities on the ground, without the camera's own shake."""

import cv2
import numpy as np

from crowdbaro.core.arrays import Array, Picture, Points
from crowdbaro.core.frame import Frame
from crowdbaro.pipeline.flow import BLOCK_PX, LIGHT_WINDOW, LIT_MEAN, PATCH_PX, Flow, evenly_lit, flow_size
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.shake import CommonMotion, Shake
from crowdbaro.pipeline.sight import centres, tile_of
from crowdbaro.pipeline.walkers import THIN, Walkers

LEAST_TEXTURE = 1.0  # squared grey levels a pixel; the flow of a blank wall or the sky is a guess
COARSEST_M = 0.5  # with more ground under a pixel, the flow's noise would pass for turbulence
NOBODY = 0.05  # people in a patch and those around it
MASK_MARGIN_PX = 6  # half of the square that the flow matches


class Motion:
    def __init__(self, footprint: Footprint) -> None:
        sight, size = footprint.sight, footprint.sight.camera.size
        self._flow, self._common = Flow(), CommonMotion()
        metres = sight.metres_per_pixel(footprint.pixels)
        coarseness, in_zones = np.linalg.norm(metres, axis=(1, 2)), footprint.places.place
        self.size = width, height = flow_size(size, np.nanmax(coarseness[in_zones], initial=0))
        self._patches = columns, rows = width // PATCH_PX, height // PATCH_PX
        shapes = self.size, (width // BLOCK_PX, height // BLOCK_PX), self._patches  # shake is fitted to the patches
        pixel, self._block, self._patch = (tile_of(footprint.pixels, shape, size) for shape in shapes)
        self._masked = np.flatnonzero(sight.mask(self.size, 1))
        self._unmasked = self._pooled(sight.mask(self.size, LIGHT_WINDOW // 2).astype(np.float32)).ravel() == 0
        unknown = ~(coarseness * size[0] / width <= COARSEST_M) | sight.mask(self.size, MASK_MARGIN_PX).take(pixel)
        metres = metres * size / self.size
        # What lies beyond the zones, up to the sky, is no steadier than their far end.
        furthest = np.nanmax(np.linalg.norm(metres[in_zones], axis=1), axis=0, initial=1e-3)
        of_patches = np.linalg.norm(sight.metres_per_pixel(centres(self._patches, size)) * size / self.size, axis=1)
        self._shake = Shake((centres(self._patches, size) * 2 - size) / size[0], 1 / np.fmin(of_patches, furthest))
        metres[unknown] = np.nan
        self._metres = np.ascontiguousarray(metres.transpose(2, 1, 0), np.float32)  # pixel axis, world axis, place
        self._counted = np.bincount(self._patch, minlength=columns * rows) > 0
        self._beyond = np.zeros(columns * rows, np.float32)
        self._crowd_metres = np.zeros((2, 2, columns * rows))
        self._walkers, self._zoom, self._thin = Walkers(footprint), np.divide(self.size, size), np.empty(0, int)
        self._people: Array | None = None  # of a new count
        self._walking: Array | None = None  # the velocity at the thin places, as at that count
        self.scenery = np.zeros((rows, columns), bool)  # the patches with nobody in them

    def set_beyond(self, whole_picture: Array) -> None:
        """People in each block of the whole picture, for the parts that have no places."""
        self._beyond = self._pooled(whole_picture).ravel() * whole_picture.size / len(self._beyond)

    def set_people(self, people: Array, density: Array) -> None:
        """Both at each place, as just counted in the frame that comes next."""
        self._people, self._thin, self._walking = people, np.flatnonzero((density < THIN) & (people > 0)), None
        heads = np.where(self._counted, self._by_patch(people), self._beyond).reshape(self.scenery.shape)
        # Bodies reach further below a head than beside it.
        self.scenery = cv2.boxFilter(heads, -1, (3, 5), anchor=(1, 3), normalize=False) < NOBODY
        weighted = np.nan_to_num(self._metres) * people / max(people.sum(), 1)
        self._crowd_metres = np.array([[self._by_patch(each) for each in axis] for axis in weighted])

    def evenly_lit(self, luma: Picture) -> Picture:
        """What `__call__` takes, from a picture of `size`. Masks are blank in it."""
        lit = evenly_lit(luma)
        lit.put(self._masked, LIT_MEAN)
        return lit

    def __call__(self, frame: Frame, lit: Picture) -> Points | None:
        """m/s at each place. None if there is no earlier picture to compare with."""
        people, self._people = self._people, None
        if (moved := self._flow(frame, lit)) is None:
            return None
        then, t_s, span_s = moved.then, frame.t_s, frame.t_s - moved.then.t_s
        textured = (self._pooled(moved.texture).ravel() >= LEAST_TEXTURE) & self._unmasked
        shift = self._shake(t_s, self._pooled(moved.offsets).reshape(-1, 2), textured, self.scenery.ravel())
        camera = np.zeros_like(shift.common) if shift.scenery is None else shift.scenery
        slow = self._common(t_s, np.einsum("jin,nj->i", self._crowd_metres, shift.common - camera) / -span_s)
        if people is not None and frame.size == then.size:
            # On a bare floor the walkers are all that the flow can follow, so only scenery's word is taken for shake.
            shaken = camera[self._patch[self._thin]] / self._zoom
            offsets = self._walkers.offsets(people, self._thin, frame.planes[0], then.planes[0], span_s, shaken)
            self._walking = np.einsum("jin,nj->in", self._metres[..., self._thin], offsets * self._zoom) / -span_s
        own = moved.offsets.reshape(-1, 2).take(self._block, axis=0)
        own -= (shift.common if shift.too_fast else camera).astype(np.float32).take(self._patch, axis=0)
        velocity = (self._metres[0] * own[:, 0] + self._metres[1] * own[:, 1]) / -span_s
        if shift.too_fast:
            velocity += np.nan if slow is None else slow[:, None]
        velocity[:, self._thin] = np.nan if self._walking is None else self._walking
        return np.asarray(velocity.T)

    def _by_patch(self, values: Array) -> Array:
        return np.bincount(self._patch, values, len(self._beyond))

    def _pooled(self, image: Array) -> Array:
        return cv2.resize(image, self._patches, interpolation=cv2.INTER_AREA)
