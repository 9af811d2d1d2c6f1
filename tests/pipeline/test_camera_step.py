"""Drawn pictures through the shipped network and the real flow, against what the drawn people really did."""

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from crowdbaro.calibration.camera import Camera
from crowdbaro.calibration.lens import Lens
from crowdbaro.core.frame import SourceError
from crowdbaro.pipeline.footprint import Footprint
from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.pipeline.sight import Sight, centres
from crowdbaro.pipeline.trajectories import analyse_trajectories
from crowdbaro.pipeline.trajectory_file import Trajectories
from crowdbaro.sim.demo import SIZE, DrawnCamera, demo_site
from crowdbaro.sim.figures import Figures, spaced_points
from crowdbaro.sim.scenery import clouds
from tests.support.clips import stage_camera
from tests.support.timeline import make_site
from tests.support.watching import SITE, flickering, frame_of, from_above, model, shaken, step_for, watched

STAGE = stage_camera()
SURGE, PACKED = 18 + np.arange(36) / 5, 33 + np.arange(36) / 5


def measured(drawn, times_s, spoil=lambda picture, t_s: picture, **options):
    return watched(drawn, times_s, spoil, **options)[-1].readings[0]


def true_reading(drawn, times_s):
    world = np.stack([drawn.positions(t_s) for t_s in times_s], axis=1)
    person, t_s = np.meshgrid(np.arange(len(world)), times_s, indexing="ij")
    _, ticks = analyse_trajectories(SITE, Trajectories(person.ravel(), t_s.ravel(), world.reshape(-1, 2)))
    return list(ticks)[-2].readings[0]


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


def test_a_network_that_gives_nan_measures_nothing():
    def broken(picture):
        return model()(picture) * np.nan

    broken.info = model().info
    with pytest.raises(UnusablePictureError, match="not a number"):
        step_for(STAGE.camera, broken)(frame_of(STAGE.picture(0)))


def test_ground_that_is_too_far_is_not_covered():
    site = make_site(zones={"road": {"polygon": [[-2, 10], [2, 10], [2, 210], [-2, 210]]}})
    sight = Sight(Camera.looking((0, 0, 6), 0, 12, 60, (1920, 1080)), site.ground(), 1.7)
    reach_m = (6 - 1.7) / np.tan(np.radians(4))
    assert sight.shares()["road"] == pytest.approx((reach_m - 10) / 200, abs=0.01)


@given(st.floats(3, 25), st.floats(10, 90), st.floats(30, 100), st.sampled_from([0, 10, 90, 180]))
def test_strips_count_each_part_of_the_ground_once_at_a_size_that_the_network_knows(height_m, tilt, fov, roll):
    site = make_site(zones={"field": {"polygon": [[-30, -10], [30, -10], [30, 60], [-30, 60]]}})
    camera = Camera.aimed(Lens.of_view(fov, (1280, 720)), (0, 0, height_m), 0, tilt, roll)
    sight = Sight(camera, site.ground(), 1.7)
    assume(sight.shares())
    footprint = Footprint(sight, model().info)
    assert all(side % 32 == 0 for strip in footprint.strips for side in strip.size)
    probes = centres((32, 18), camera.size)
    probes = probes[np.isfinite(sight.measured_at(probes)[:, 0]) & sight.sees(camera.locate(probes, 1.7))]
    owners = sum(((probes >= strip.own[0]) & (probes < strip.own[1])).all(axis=1) for strip in footprint.strips)
    assert (owners <= 1).all() and (owners == 1).sum() >= 0.97 * len(probes)
    for strip in footprint.strips:
        assert strip.shares.sum() * strip.block_px.prod() == pytest.approx(np.ptp(strip.own, axis=0).prod(), rel=0.05)


def test_near_and_far_are_counted_alike_in_a_deep_view():
    rng = np.random.default_rng(2)
    rest = spaced_points(rng, np.array([-9, 3]), np.array([9, 32]), 3)
    drawn = DrawnCamera(
        Camera.looking((0, 0, 7), 0, 27, 50, SIZE), Figures.random(rng, len(rest), np.pi, 1), lambda _: rest
    )
    zones = {name: {"polygon": [[-2, y], [2, y], [2, y + 4], [-2, y + 4]]} for name, y in (("near", 7), ("far", 19))}
    near, far = watched(drawn, [0], site=make_site(zones=zones))[0].readings
    assert (near.count, far.count) == pytest.approx((48, 48), rel=0.2)


def test_a_masked_screen_is_neither_counted_nor_felt_and_its_ground_is_unknown():
    def with_screen(picture, t_s):
        picture[120:300, 480:700] = STAGE.picture(t_s - 15)[150:330, 200:420]  # it shows the surge
        return picture

    assert measured(STAGE, PACKED, with_screen).turbulence_max > 0.02
    masked = measured(STAGE, PACKED, with_screen, masks=[[[480, 120], [700, 120], [700, 300], [480, 300]]])
    assert masked.turbulence_max < 0.005
    assert 0.6 < masked.coverage < 0.9


def test_walkers_have_a_direction_a_speed_and_a_flow():
    gantry = demo_site()[1]["gantry"]
    zones, lines = (
        {"walkway": {"polygon": [[14, 1], [24, 1], [24, 6], [14, 6]]}},
        {"gate": {"ends": [[19, 7], [19, 0]]}},
    )
    ticks = watched(gantry, np.arange(80) / 5, site=make_site(zones=zones, lines=lines))[32:]
    direction, speed = np.median(
        [(tick.readings[0].direction_deg, tick.readings[0].speed_m_s) for tick in ticks], axis=0
    )
    assert direction == pytest.approx(90, abs=10)
    assert speed == pytest.approx(1.15, rel=0.25)
    assert np.mean([tick.lines[0].forward_per_s for tick in ticks]) == pytest.approx(45 * 1.15 / 20, rel=0.3)


def test_a_slow_source_gives_density_and_says_so():
    ticks = watched(STAGE, 18 + np.arange(7) * 2.1)
    assert all(tick.readings[0].count > 100 and tick.readings[0].pressure_max is None for tick in ticks)
    (blind,) = (event for tick in ticks for event in tick.events if event.kind == "blind")
    assert blind.level == "warning" and "too far apart for pressure" in blind.text


def test_heads_much_smaller_than_the_calibration_says_are_still_counted():
    rng = np.random.default_rng(3)
    rest = spaced_points(rng, np.array([-9, -6]), np.array([9, 6]), 0.6)
    true, believed = (Camera.looking((0, -1.3 * drop, 1.7 + drop), 0, 37.6, 50, SIZE) for drop in (14, 3.5))
    site = make_site(zones={"all": {"polygon": [[-3, -2], [3, -2], [3, 2], [-3, 2]]}})
    drawn = DrawnCamera(true, Figures.random(rng, len(rest), np.pi, 1), lambda _: rest)
    (tick,) = watched(drawn, [0], site=site, step=step_for(believed, site=site))
    assert tick.readings[0].count == pytest.approx(len(rest), rel=0.2)
