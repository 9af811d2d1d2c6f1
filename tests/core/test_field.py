import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from crowdbaro.core.field import Overlap
from crowdbaro.core.grid import CELL_M, GroundGrid
from crowdbaro.core.observation import Observation, Places, View
from crowdbaro.core.readings import Reader, zone_readings
from crowdbaro.core.window import SourceWindow
from tests.support.timeline import WORLD, blind, calm, make_site, observation, places_in, surge, ticks, view_of

seeds = st.integers(0, 2**32 - 1)


def window_of(observations):
    window = SourceWindow(observations[0])
    for each in observations[1:]:
        window.add(each)
    return window


def blend(ground, windows):
    return Overlap(ground, [window.latest.places.view for window in windows]).blend(windows)


def reading_of(field):
    return zone_readings(0, list(field.ground.zones), Reader(field.ground, np.array([[4, 5]]))(field, 0)[0])[0]


def standing(ground, world):
    return SourceWindow(
        Observation(0, Places.at(View.of_everything(ground), world[:, None]), np.ones(len(world)), None)
    )


@given(seeds)
def test_density_and_velocity_follow_the_kernel_formula(seed):
    rng, ground = np.random.default_rng(seed), make_site().ground()
    world, velocity = rng.uniform(-1, 9, (400, 2)), rng.normal(0, 1, (400, 2))
    density, mean_velocity = Observation(
        0, Places.at(View.of_everything(ground), world[:, None]), np.ones(400), velocity
    ).fields
    cells = ground.zones["square"].core
    weights = np.exp(-((ground.grid.node(cells)[:, None] - world) ** 2).sum(axis=-1)) / np.pi
    assert density.take(cells) == pytest.approx(weights.sum(axis=1), rel=0.03)
    assert mean_velocity.reshape(-1, 2)[cells] == pytest.approx(
        weights @ velocity / weights.sum(axis=1)[:, None], abs=0.04
    )


@given(seeds, st.integers(0, 300))
def test_no_person_is_made_or_lost(seed, people):
    ground, world = make_site().ground(), np.random.default_rng(seed).uniform(-0.5, 8.5, (people, 2))
    field = blend(ground, [standing(ground, world)])
    assert reading_of(field).count == ((world >= 0) & (world <= 8)).all(axis=1).sum()
    assert field.density.sum() * CELL_M**2 == pytest.approx(people, rel=0.01)


@given(seeds)
def test_cell_shares_add_up_to_a_polygons_area(seed):
    area = shapely.MultiPoint(np.random.default_rng(seed).uniform(0, 9, (6, 2)) + [500_000, 5_400_000]).convex_hull
    assert GroundGrid.around(area, 1).share_inside(area).sum() * CELL_M**2 == pytest.approx(area.area, rel=1e-4)


def test_pressure_is_density_times_the_variance_of_velocity():
    assert ticks(surge(6, pressure=0.05))[-1].readings[0].pressure_max == pytest.approx(0.05, rel=0.02)


def test_thin_ground_has_a_pressure_of_zero_and_an_unfilled_window_has_none():
    readings = [tick.readings[0] for tick in ticks(surge(6, pressure=0.5, density=2.9))]
    assert [reading.pressure_max for reading in readings] == [None] * 24 + [0] * 6


def test_a_corridor_is_as_dense_at_its_walls_as_in_the_open():
    corridor = [[0, 0], [1.25, 0], [1.25, 8], [0, 8]]
    ground = make_site(walkable=[corridor], zones={"corridor": {"polygon": corridor}}).ground()
    world = WORLD[shapely.contains_xy(shapely.Polygon(corridor), WORLD)]
    field = blend(ground, [standing(ground, world)])
    assert field.density.take(ground.zones["corridor"].core) == pytest.approx(16, rel=0.04)
    assert np.isnan(field.density[ground.walkable == 0]).all()


def test_unseen_ground_is_unknown_and_does_not_thin_what_is_seen():
    ground = make_site().ground()
    field = blend(ground, [SourceWindow(observation(places_in(view_of(ground, east=4), east=4), 0, 4, None))])
    assert np.isnan(field.density[ground.grid.nodes()[..., 0] >= 4]).all()
    assert field.density.take(ground.grid.nearest_cell(np.array([[3.5, 4]]))) == pytest.approx(4, rel=0.03)
    assert reading_of(field).coverage == pytest.approx(3.75 / 8, abs=0.001)


def test_a_silent_camera_reads_null():
    reading = ticks(calm(6), blind(3))[-1].readings[0]
    assert (reading.count, reading.density_max, reading.pressure_max, reading.coverage) == (None, None, None, 0)


def test_two_cameras_are_averaged_and_their_offset_is_no_turbulence():
    ground = make_site().ground()
    places = places_in(view_of(ground))
    windows = [
        window_of([observation(places, step / 5, density, np.array([drift, 0])) for step in range(30)])
        for density, drift in ((4, 0), (5, 0.5))
    ]
    reading = reading_of(blend(ground, windows))
    assert (reading.count, reading.density_max) == pytest.approx((4.5 * 64, 4.5), rel=0.01)
    assert reading.pressure_max == 0


@pytest.mark.parametrize("next_s", [5.8, 3, 6.8, 1000])
def test_a_repeat_a_gap_or_a_jump_in_time_starts_the_window_again(next_s):
    places = places_in(view_of(make_site().ground()))
    window = window_of([observation(places, step / 5, 4, np.zeros(2)) for step in range(30)])
    assert np.isfinite(window.pressure).all()
    window.add(observation(places, next_s, 4, np.ones(2)))
    assert np.isnan(window.pressure).all()
