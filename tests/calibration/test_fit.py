import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdbaro.calibration.camera import CalibrationError, Camera
from crowdbaro.calibration.fit import fit_camera
from crowdbaro.calibration.lens import Barrel, Lens
from crowdbaro.calibration.survey import survey

SIZE = (1920, 1080)
PIXELS = (
    np.array([[0.1, 0.9], [0.9, 0.95], [0.85, 0.4], [0.2, 0.35], [0.5, 0.6], [0.05, 0.6], [0.95, 0.65], [0.5, 0.97]])
    * SIZE
)
HEADS = np.array([[300, 500], [1500, 450], [960, 900]])
MAST = Camera.looking((0, 0, 8), 20, 30, 65, SIZE)


def at_height(camera, pixels, height_m):
    return np.column_stack([camera.locate(pixels, height_m), np.full(len(pixels), height_m)])


def head_error_m(fitted, true):
    return np.linalg.norm(fitted.locate(HEADS, 1.7) - true.locate(HEADS, 1.7), axis=1).max()


def test_a_camera_at_45_degrees_looks_as_far_ahead_as_it_is_high():
    camera = Camera.looking((1, 2, 10), 90, 45, 60, SIZE)
    assert camera.locate(np.array([[960, 540]]), 0)[0] == pytest.approx([11, 2])
    assert camera.locate(np.array([[960, 540]]), 1.7)[0] == pytest.approx([9.3, 2])


def test_the_sky_is_nowhere():
    assert np.isnan(Camera.looking((0, 0, 8), 0, 5, 65, SIZE).locate(np.array([[960, 10]]), 1.7)).all()


@given(st.floats(5, 30), st.floats(0, 360), st.floats(25, 65), st.floats(35, 90), st.integers(4, 8))
def test_ground_points_give_heads(height_m, heading, tilt, fov, points):
    true = Camera.looking((690_000, 5_330_000, height_m), heading, tilt, fov, SIZE)
    fitted = fit_camera(PIXELS[:points], at_height(true, PIXELS[:points], 0), SIZE)
    assert head_error_m(fitted, true) < 0.1


@given(st.integers(0, 1000))
def test_clicks_a_pixel_off_still_give_heads(seed):
    clicked = PIXELS + np.random.default_rng(seed).normal(0, 1, PIXELS.shape)
    assert head_error_m(fit_camera(clicked, at_height(MAST, PIXELS, 0), SIZE), MAST) < 0.15


@pytest.mark.parametrize("tilt", [30, 90])
def test_points_at_head_height_give_that_plane_exactly(tilt):
    true = Camera.looking((0, 0, 8), 0, tilt, 100, SIZE)
    assert head_error_m(fit_camera(PIXELS[:4], at_height(true, PIXELS[:4], 1.7), SIZE), true) < 1e-3


def test_points_at_several_heights_fix_a_camera_that_looks_straight_down():
    true = Camera.looking((0, 0, 8), 0, 90, 100, SIZE)
    world = np.vstack([at_height(true, PIXELS[:4], 0), at_height(true, PIXELS[4:6], 1.2)])
    assert head_error_m(fit_camera(PIXELS[:6], world, SIZE), true) < 0.02


def test_a_barrel_lens_is_fitted():
    true = Camera(MAST.matrix, SIZE, Barrel(SIZE, -0.15))
    assert true.project(at_height(true, PIXELS, 0)) == pytest.approx(PIXELS)
    assert head_error_m(fit_camera(PIXELS, at_height(true, PIXELS, 0), SIZE), true) < 0.05


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda world: world[:4] * [1, 0, 1], "in a line"),
        (lambda world: np.array([[0, 0, 0], [1, 0, 0], [2, 0, 0], [0, 5, 0.0]]), "in a line"),
        (lambda world: world * [-1, 1, 1], "mirrored"),
        (lambda world: world[[0, 1, 3, 2]], "swapped"),
    ],
)
def test_points_that_fix_no_camera_are_refused(spoil, reason):
    world = spoil(at_height(MAST, PIXELS, 0))
    with pytest.raises(CalibrationError, match=reason):
        survey(PIXELS[: len(world)], world, SIZE)


@settings(max_examples=15)
@given(st.integers(0, 7), st.sampled_from([(1, 0), (0, -2), (10, 0), (0, 100), (0, -60)]), st.integers(0, 100))
def test_a_mistyped_point_is_named_and_left_out(wrong, slip, seed):
    clicked, world = PIXELS + np.random.default_rng(seed).normal(0, 1, PIXELS.shape), at_height(MAST, PIXELS, 0)
    world[wrong, :2] += slip
    result = survey(clicked, world, SIZE)
    assert result.suspect == wrong
    assert result.errors_m[wrong] == pytest.approx(np.hypot(*slip), abs=0.5)
    assert head_error_m(result.camera, MAST) < 0.3


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_sloppy_clicks_accuse_no_point(seed):
    clicked = PIXELS + np.random.default_rng(seed).normal(0, 4, PIXELS.shape)
    assert survey(clicked, at_height(MAST, PIXELS, 0), SIZE).suspect is None


def test_a_known_field_of_view_fixes_a_camera_that_looks_straight_down():
    true = Camera.looking((0, 0, 5), 0, 90, 100, SIZE)
    assert (
        head_error_m(fit_camera(PIXELS[:4], at_height(true, PIXELS[:4], 0), SIZE, Lens.of_view(100, SIZE)), true) < 0.01
    )
