"""Drawn pictures through the shipped network and the real flow, against what the drawn people really did."""

from functools import cache, partial

import cv2
import numpy as np
import pytest

from crowdbaro.calibration.camera import Camera
from crowdbaro.core.frame import Frame, SourceError
from crowdbaro.models.loading import load_model
from crowdbaro.pipeline.camera_step import CameraStep
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.monitor import Monitor
from crowdbaro.pipeline.picture_health import UnusablePictureError
from crowdbaro.pipeline.trajectories import analyse_trajectories
from crowdbaro.pipeline.trajectory_file import Trajectories
from crowdbaro.sim.demo import SIZE, DrawnCamera, planes_of
from crowdbaro.sim.figures import Figures, spaced_points
from crowdbaro.sim.scenery import clouds
from tests.support.clips import stage_camera
from tests.support.timeline import make_site

SITE = make_site(zones={"front": {"polygon": [[0, 0], [10, 0], [10, 7], [0, 7]]}})
STAGE = stage_camera()
SURGE, PACKED = 18 + np.arange(36) / 5, 33 + np.arange(36) / 5
model = cache(load_model)


def step_for(camera, network=None):
    return CameraStep(Footprint(camera, SITE.ground(), model().info, 1.7), network or model())


def frame_of(picture, t_s=0):
    return Frame(t_s, picture.shape[1::-1], partial(planes_of, picture))


def measured(drawn, times_s, spoil=lambda picture, t_s: picture):
    step = step_for(drawn.camera)
    monitor = Monitor(SITE, [step.footprint.view])
    for t_s in times_s:
        monitor.observe("camera", step(frame_of(spoil(drawn.picture(t_s), t_s), t_s)), t_s)
    return monitor.tick(times_s[-1]).readings[0]


def true_reading(drawn, times_s):
    world = np.stack([drawn.positions(t_s) for t_s in times_s], axis=1)
    person, t_s = np.meshgrid(np.arange(len(world)), times_s, indexing="ij")
    return list(analyse_trajectories(SITE, Trajectories(person.ravel(), t_s.ravel(), world.reshape(-1, 2))))[
        -2
    ].readings[0]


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


@pytest.mark.parametrize("spoil", [lambda picture, t_s: picture, shaken, flickering])
def test_a_surge_is_measured(spoil):
    reading, truth = measured(STAGE, SURGE, spoil), true_reading(STAGE, SURGE)
    assert reading.count == pytest.approx(truth.count, rel=0.12)
    assert reading.pressure_max == pytest.approx(truth.pressure_max, rel=0.3)


@pytest.mark.parametrize("spoil", [shaken, flickering])
def test_neither_shake_nor_stage_lights_give_a_packed_calm_crowd_pressure(spoil):
    reading = measured(STAGE, PACKED, spoil)
    assert reading.density_max > 3.5
    assert reading.turbulence_max < 0.005


def test_a_crowd_that_fills_a_shaking_picture_is_calm():
    reading = measured(from_above(0), np.arange(45) / 5, shaken)
    assert reading.density_max > 3.5
    assert reading.pressure_max < 0.005


@pytest.mark.parametrize("spoil", [lambda picture, t_s: picture, shaken])
def test_a_sway_of_the_whole_picture_is_not_taken_for_shake(spoil):
    assert measured(from_above(0.12), np.arange(45) / 5, spoil).turbulence_max > 0.03


def test_a_waved_banner_is_not_taken_for_scenery():
    cloth = (128 + 40 * clouds(np.random.default_rng(3), (800, 600), 1)).clip(0, 255).astype(np.uint8)

    def with_banner(picture, t_s):
        centre = (400 + 5 * np.sin(1.5 * t_s), 300)
        picture[150:, 500:] = cv2.getRectSubPix(cloth, (SIZE[0] - 500, SIZE[1] - 150), centre)[..., None]
        return picture

    assert measured(from_above(0.002), np.arange(30) / 5, with_banner).turbulence_max < 0.002


def test_a_flag_in_a_blank_sky_is_not_taken_for_shake():
    rng = np.random.default_rng(1)
    rest = spaced_points(rng, np.array([-6, -4]), np.array([16, 10]), 4.5)
    low = DrawnCamera(
        Camera.looking((5, -8, 5), 0, 6, 55, SIZE), Figures.random(rng, len(rest), 0, 1), lambda t_s: rest + t_s / 1000
    )
    cloth = (128 + 40 * clouds(rng, (200, 200), 1)).clip(0, 255).astype(np.uint8)

    def with_sky(picture, t_s):
        picture[:215] = 200
        picture[60:110, 300:380] = cv2.getRectSubPix(cloth, (80, 50), (100, 100 + 4 * np.sin(7 * t_s)))[..., None]
        return picture

    reading = measured(low, np.arange(30) / 5, with_sky)
    assert reading.density_max > 3.5
    assert reading.turbulence_max < 0.002


def test_a_stream_at_another_size_of_the_same_shape_is_the_same_view():
    doubled = measured(
        STAGE, SURGE[:1], lambda picture, t_s: cv2.resize(picture, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    )
    assert doubled.count == pytest.approx(measured(STAGE, SURGE[:1]).count, rel=0.05)
    with pytest.raises(SourceError, match="640×480, which is not the shape of image_size, 768×432"):
        step_for(STAGE.camera)(frame_of(cv2.resize(STAGE.picture(0), (640, 480))))


@pytest.mark.parametrize("grey", [0, 90, 255])
def test_a_blank_picture_is_not_empty_ground_even_with_a_caption(grey):
    picture = np.random.default_rng(0).normal(grey, 3, (SIZE[1], SIZE[0], 3)).clip(0, 255).astype(np.uint8)
    cv2.putText(picture, "CAM 1  21:04:55", (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (200, 200, 200), 2)
    with pytest.raises(UnusablePictureError, match="blank"):
        step_for(STAGE.camera)(frame_of(picture))


def test_a_frozen_picture_is_not_a_still_crowd():
    step, picture = step_for(STAGE.camera), STAGE.picture(0)
    for t_s in range(6):
        step(frame_of(picture, t_s))
    with pytest.raises(UnusablePictureError, match="frozen"):
        step(frame_of(picture, 6))
    assert step(frame_of(STAGE.picture(1), 7)).people.sum() > 100


def test_a_network_that_gives_nan_measures_nothing():
    with pytest.raises(UnusablePictureError, match="not a number"):
        step_for(STAGE.camera, lambda picture: model()(picture) * np.nan)(frame_of(STAGE.picture(0)))


def test_ground_that_is_too_far_is_not_covered():
    site = make_site(zones={"road": {"polygon": [[-2, 10], [2, 10], [2, 210], [-2, 210]]}})
    footprint = Footprint(Camera.looking((0, 0, 6), 0, 12, 60, (1920, 1080)), site.ground(), model().info, 1.7)
    reach_m = (6 - 1.7) / np.tan(np.radians(4))
    assert Monitor(site, [footprint.view]).full_coverage["road"] == pytest.approx((reach_m - 10) / 200, abs=0.01)
