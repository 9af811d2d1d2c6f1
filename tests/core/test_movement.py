"""Direction, speed, counterflow, spread, sway, flow and forecasts, from tracked people."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdbaro.pipeline.trajectories import analyse_trajectories
from crowdbaro.pipeline.trajectory_file import Trajectories
from crowdbaro.sim import crowds
from tests.support.timeline import SQUARE, calm, lattice, levels, make_site, play, states, ticks, without_motion

FACING = {"zones": {"square": {"polygon": SQUARE, "faces": "stage"}}, "targets": {"stage": [4, -30]}}


def tracked(positions, seconds=8, **site_keys):
    times_s = np.arange(seconds * 5 + 1) / 5
    world = np.stack([positions(t_s) for t_s in times_s], axis=1)
    person, t_s = np.meshgrid(np.arange(len(world)), times_s, indexing="ij")
    return list(
        analyse_trajectories(make_site(**site_keys), Trajectories(person.ravel(), t_s.ravel(), world.reshape(-1, 2)))[1]
    )


def streams(*velocities):
    """One person to the square metre, who take the velocities in turn, row by row."""
    start = lattice(1, -12, 20)
    velocity = np.array(velocities)[np.floor(start[:, 1]).astype(int) % len(velocities)]
    return lambda t_s: start + velocity * t_s


@settings(max_examples=10)
@given(st.integers(0, 359), st.floats(0.3, 1.4))
def test_one_stream_has_its_direction_and_speed_and_no_counterflow(bearing, speed):
    velocity = speed * np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    reading = tracked(streams(velocity), 2)[-3].readings[0]
    assert (reading.direction_deg, reading.counterflow, reading.velocity_spread_m_s) == (bearing, 0, 0)
    assert reading.speed_m_s == pytest.approx(speed, abs=0.001)


@pytest.mark.parametrize(
    ("velocities", "counterflow", "direction"),
    [([(1, 0), (-1, 0)], 0.5, None), ([(1, 0), (1, 0), (1, 0), (-1, 0)], 0.25, 90), ([(1, 0), (0, 1)], 0, 45)],
)
def test_counterflow_is_the_lesser_of_two_opposed_streams(velocities, counterflow, direction):
    reading = tracked(streams(*velocities), 2)[-3].readings[0]
    assert (reading.speed_m_s, reading.counterflow, reading.direction_deg) == (1, counterflow, direction)


def test_spread_is_that_of_velocity_across_the_zone():
    start = lattice(0.5, -6, 14)
    shear = tracked(lambda t_s: start + t_s * 0.1 * (start[:, 1:] - 4) * [1, 0], 2)[-3].readings[0]
    assert shear.velocity_spread_m_s == pytest.approx(0.1 * np.arange(0, 8.1, 0.5).std(), rel=0.03)


def test_nobody_has_no_speed_and_a_standing_crowd_no_direction():
    assert ticks(calm(1, density=0))[-1].readings[0].speed_m_s is None
    standing = ticks(calm(1))[-1].readings[0]
    assert (standing.speed_m_s, standing.direction_deg, standing.sway_m) == (0, None, None)


@pytest.mark.parametrize(
    ("ends", "expected"), [([[4.03, 8], [4.03, 0]], (6 * 1.2, 2 * 0.5)), ([[4.03, 0], [4.03, 8]], (1, 7.2))]
)
def test_a_line_counts_each_way(ends, expected):
    (line,) = tracked(streams((1.2, 0), (1.2, 0), (1.2, 0), (-0.5, 0)), lines={"gate": {"ends": ends}})[-3].lines
    assert (line.forward_per_s, line.backward_per_s) == pytest.approx(expected, rel=0.05)


def test_a_line_at_the_end_of_walkable_ground_counts_in_full():
    site = {"walkable": [SQUARE], "lines": {"exit": {"ends": [[8, 10], [8, -2]]}}}
    assert tracked(streams((1.1, 0)), **site)[-3].lines[0].forward_per_s == pytest.approx(8.8, rel=0.08)


def test_a_line_without_motion_is_unknown():
    (line,) = ticks(calm(6), without_motion(1), lines={"gate": {"ends": [[4, 8], [4, 0]]}})[-1].lines
    assert (line.forward_per_s, line.backward_per_s, line.coverage) == (None, None, 1)


def rocking(amplitude_m, along=(0, 1)):
    return 20, 3.3, lambda t_s: amplitude_m * 0.9 * np.cos(0.9 * t_s) * np.array(along)


def test_sway_toward_the_stage_is_measured_and_alerts():
    assert ticks(rocking(0.15), **FACING)[-1].readings[0].sway_m == pytest.approx(0.3, abs=0.02)
    assert levels(play(rocking(0.15), calm(25, 3.3), **FACING), "sway") == ["warning", "resolved"]
    assert levels(play(rocking(0.4), **FACING), "sway") == ["warning", "critical"]


@pytest.mark.parametrize(
    "phase",
    [rocking(0.05), rocking(0.3, along=(1, 0)), (20, 3.3, lambda t_s: np.array([0, -0.3 * (1 + np.sin(t_s))]))],
    ids=["slight", "sideways", "stop and go"],
)
def test_what_is_no_sway(phase):
    assert states(play(phase, **FACING), "sway") == []


def test_time_to_the_next_density_limit():
    readings = [tick.readings[0] for tick in ticks(*(calm(1, 3 + second / 30) for second in range(70)))]
    assert readings[20].time_to_limit_s is readings[20].density_rise_per_min is None
    assert readings[75].density_rise_per_min == pytest.approx(2, abs=0.05)
    assert [readings[second * 5].time_to_limit_s for second in (15, 40, 65)] == pytest.approx([15, 20, 0], abs=1)


def test_a_density_that_only_wavers_is_on_its_way_to_no_limit():
    wavering = (calm(1, density) for density in np.random.default_rng(0).normal(3.5, 0.1, 60))
    assert {tick.readings[0].time_to_limit_s for tick in ticks(*wavering)} == {None}


@pytest.mark.parametrize("name", crowds.CASES)
def test_only_the_dangerous_simulated_crowds_ring(name):
    case = crowds.CASES[name]
    events = [event for tick in analyse_trajectories(crowds.site(), case.tracks(seed=0))[1] for event in tick.events]
    assert bool(states(events, "pressure")) == case.dangerous
