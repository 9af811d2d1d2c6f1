"""Drawn pictures through one camera's real step and the monitor."""

from functools import cache, partial

import cv2
import numpy as np

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.frame import Frame
from crowdbaro.models.loading import load_model
from crowdbaro.pipeline.camera_step import CameraStep
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.replay import replay
from crowdbaro.pipeline.sight import Sight
from crowdbaro.sim.demo import SIZE, DrawnCamera, planes_of
from crowdbaro.sim.figures import Figures, spaced_points
from tests.support.timeline import make_site

SITE = make_site(zones={"front": {"polygon": [[0, 0], [10, 0], [10, 7], [0, 7]]}})
model = cache(load_model)


def step_for(camera, network=None, site=SITE, masks=()):
    return CameraStep(Footprint(Sight(camera, site.ground(), 1.7, masks), model().info), network or model())


def frame_of(picture, t_s=0):
    return Frame(t_s, picture.shape[1::-1], partial(planes_of, picture))


def watched(drawn, times_s, spoil=lambda picture, t_s: picture, site=SITE, masks=(), step=None):
    step = step or step_for(drawn.camera, site=site, masks=masks)

    def seen(t_s):
        try:
            return step(frame_of(spoil(drawn.picture(t_s), t_s), t_s))
        except UnusablePictureError as error:
            return str(error)

    monitor = Monitor(site, {"mast": step.footprint.sight.view})
    return list(replay(monitor, ((float(t_s), "mast", seen(float(t_s))) for t_s in times_s)))


def shaken(picture, t_s):
    matrix = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), 0.2 * np.sin(7 * t_s), 1)
    matrix[:, 2] += 3 * np.sin(2 * np.pi * np.array([0.9, 1.7]) * t_s)
    return cv2.warpAffine(picture, matrix, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def flickering(picture, t_s):
    return (picture * (0.75 + 0.25 * np.sin(13 * t_s + np.linspace(0, 6, SIZE[0])))[:, None]).astype(np.uint8)


def from_above(sway_m):
    """A crowd that fills the picture, and sways as one."""
    rng = np.random.default_rng(1)
    rest = spaced_points(rng, np.array([-3, -2]), np.array([13, 9]), 4.5)
    figures = Figures.random(rng, len(rest), 0, 1)
    return DrawnCamera(
        Camera.looking((5, 3.5, 14), 0, 90, 54, SIZE), figures, lambda t_s: rest + [sway_m * np.sin(1.5 * t_s), 0]
    )
