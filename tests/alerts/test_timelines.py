import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crowdbaro.pipeline.monitor import Monitor
from tests.support.timeline import (
    SQUARE,
    WORLD,
    blind,
    calm,
    levels,
    make_site,
    observation,
    places_in,
    play,
    states,
    surge,
    swaying,
    view_of,
    without_motion,
)


def test_a_calm_crowd_raises_nothing():
    assert play(calm(30)) == []


def test_a_surge_fires_after_the_hold_and_resolves_after_a_measured_calm():
    fired, resolved = (event for event in play(calm(10, 4.5), surge(10), calm(20, 4.5)) if event.kind == "pressure")
    assert (fired.state, fired.level, resolved.state, resolved.id) == ("firing", "warning", "resolved", fired.id)
    # Two thirds of the window must be surge before 0.03 reads as 0.02, and then the hold is 3 s.
    assert fired.t_s == pytest.approx(10 + 3.3 + 3, abs=0.5)
    assert resolved.t_s == pytest.approx(20 + 2.5 + 10, abs=0.5)


@pytest.mark.parametrize(("pressure", "expected"), [(0.018, []), (0.023, ["firing"])])
def test_the_threshold_is_two_hundredths(pressure, expected):
    assert states(play(surge(15, pressure)), "pressure") == expected


def test_going_blind_does_not_clear_an_alert():
    events = play(calm(10, 4.5), surge(8), blind(60))
    assert states(events, "pressure") == states(events, "density") == states(events, "blind") == ["firing"]


def test_losing_motion_does_not_clear_a_pressure_alert_and_is_itself_an_alert():
    events = play(surge(10), without_motion(40))
    assert states(events, "pressure") == ["firing"]
    assert levels(events, "blind") == ["warning"]


def test_a_calm_neighbour_does_not_clear_the_alert_of_a_lost_camera():
    site = make_site(alerts={"blind": {"min_coverage": 0.1}})
    ground = site.ground()
    west, east = places_in(view_of(ground, east=4), east=4), places_in(view_of(ground, west=4), west=4)
    monitor, events = Monitor(site, {"west": west.view, "east": east.view}), []
    for t_s in np.arange(0, 60, 0.2):
        monitor.observe("west", observation(west, t_s, 4.5, np.zeros(2)), t_s)
        if t_s < 10:
            monitor.observe("east", observation(east, t_s, 4.5, swaying(0.03, 4.5)(t_s)), t_s)
        events += (tick := monitor.tick(t_s)).events
    assert tick.readings[0].pressure_max == 0
    assert states(events, "pressure") == ["firing"]
    assert next(event for event in events if event.kind == "pressure").where[0] >= 4


def test_losing_one_of_two_cameras_is_a_blind_warning():
    site = make_site()
    ground = site.ground()
    wide, narrow = places_in(view_of(ground, east=7), east=7), places_in(view_of(ground, west=7), west=7)
    monitor, events = Monitor(site, {"wide": wide.view, "narrow": narrow.view}), []
    for t_s in np.arange(0, 20, 0.2):
        for name, places in [("wide", wide), ("narrow", narrow)][: 2 if t_s < 10 else 1]:
            monitor.observe(name, observation(places, t_s, 1, np.zeros(2)), t_s)
        events += monitor.tick(t_s).events
    assert [(event.kind, event.level, event.value) for event in events] == [
        ("blind", "warning", pytest.approx(0.84, abs=0.01))
    ]


def test_a_small_dense_crowd_with_unknown_motion_is_not_read_as_calm():
    site = make_site(zones={"field": {"polygon": [[0, 0], [40, 0], [40, 40], [0, 40]]}})
    places = places_in(view_of(site.ground()))
    monitor, events = Monitor(site, {"camera": places.view}), []
    for t_s in np.arange(0, 15, 0.2):
        monitor.observe("camera", observation(places, t_s, 3.8, np.full(WORLD.shape, np.nan)), t_s)
        events += (tick := monitor.tick(t_s)).events
    assert tick.readings[0].pressure_max is None
    assert levels(events, "blind") == ["warning"]


def test_motion_that_is_partly_known_says_how_much():
    site = make_site()
    places = places_in(view_of(site.ground()))
    monitor, events = Monitor(site, {"camera": places.view}), []
    for t_s in np.arange(0, 15, 0.2):
        monitor.observe("camera", observation(places, t_s, 4, np.where(WORLD[:, :1] < 4, [0, 0], np.nan)), t_s)
        events += monitor.tick(t_s).events
    (event,) = [each for each in events if each.kind == "blind"]
    assert 0.2 < event.value < 0.8
    assert f"only {event.value:.0%} of the crowd" in event.text


@pytest.mark.parametrize("before", [[], [calm(10)]])
def test_blind_fires_within_five_seconds_and_resolves_when_pressure_is_known_again(before):
    lost_s = 10 * len(before)
    fired, resolved = play(*before, blind(10), calm(10))
    assert (fired.kind, fired.level, resolved.state) == ("blind", "critical", "resolved")
    assert fired.t_s - lost_s < 5
    assert resolved.t_s - lost_s == pytest.approx(10 + 4.8 + 2, abs=0.3)


def test_a_short_gap_rings_nothing():
    assert play(calm(10), blind(1.4), calm(20)) == []


def test_a_fluttering_reading_is_one_alert():
    events = play(calm(6, 4.2), *[calm(2, 3.8), calm(2, 4.2)] * 15, calm(11, 3))
    assert states(events, "density") == ["firing", "resolved"]


def test_levels_rise_and_fall_under_one_id():
    events = play(calm(6, 4.5), calm(6, 5.5), calm(11, 4.2), calm(11, 2))
    assert levels(events, "density") == ["warning", "critical", "warning", "resolved"]
    assert len({event.id for event in events}) == 1


def test_lasting_pressure_becomes_critical():
    assert levels(play(surge(20)), "pressure") == ["warning", "critical"]


def test_a_dense_crowd_that_sets_off_smoothly_does_not_ring():
    setting_off = (20, 4.5, lambda t_s: np.array([np.interp(t_s, [10, 18], [0, 0.6]), 0]))
    assert states(play(calm(5, 4.5), setting_off), "pressure") == []


@pytest.mark.parametrize(("pressure", "expected"), [(0.025, []), (0.05, ["firing"])])
def test_a_thinner_crowd_rings_for_a_stronger_pressure(pressure, expected):
    assert states(play(surge(10, pressure, density=3.2)), "pressure") == expected


def test_a_zone_overrides_only_the_keys_that_it_sets():
    zones = {"plain": {"polygon": SQUARE}, "walkway": {"polygon": SQUARE, "alerts": {"density": {"warning": 2}}}}
    (event,) = play(calm(5, 2.5), zones=zones, alerts={"density": {"hold_s": 1}})
    assert (event.zone, event.t_s, event.threshold) == ("walkway", 1, 2)


def test_an_alert_from_an_earlier_run_stays_until_a_measured_calm():
    earlier = [event for event in play(surge(10)) if event.kind == "pressure"]
    assert states(play(blind(30), resume=earlier), "pressure") == []
    (resolved,) = play(calm(20), resume=earlier)
    assert (resolved.state, resolved.id) == ("resolved", earlier[0].id)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from([calm, surge, blind, without_motion]), st.integers(1, 14)), max_size=7))
def test_any_timeline_resolves_only_on_a_measurement_and_ends_blind_when_it_cannot_see(phases):
    events = play(*(phase(seconds) for phase, seconds in phases), blind(5))
    assert all(event.value is not None for event in events if event.state == "resolved")
    assert levels(events, "blind")[-1] == "critical"
    for alert_id in {event.id for event in events}:
        own = [event.state for event in events if event.id == alert_id]
        assert own[0] == "firing" and "resolved" not in own[:-1]
