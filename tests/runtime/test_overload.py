import numpy as np
import pytest

from crowdbaro.core.frame import Gate, SourceError
from crowdbaro.pipeline.pace import Pace
from crowdbaro.pipeline.stream_clock import StreamClock
from crowdbaro.runtime.governor import Governor, Rate

CONCERNS = {"packed": 1.2, "empty": 0.0, "busy": 0.8, "thin": 0.3}
STAMPS = np.arange(100) / 5


def test_calm_ground_is_slowed_first_and_a_troubled_zone_keeps_its_pressure():
    governor = Governor()
    steps = [governor.rates(t_s, True, CONCERNS) for t_s in range(0, 20, 2)]
    assert [name for name, rate in steps[0].items() if rate] == ["empty"]
    assert steps[3] == {"packed": Rate.FULL, "busy": Rate.FULL, "empty": Rate.KEY_FRAMES, "thin": Rate.KEY_FRAMES}
    assert (steps[-1]["packed"], steps[-1]["busy"]) == (Rate.HALF, Rate.HALF)
    assert governor.rates(20, False, CONCERNS | {"empty": 0.9})["empty"] == Rate.HALF
    assert set([governor.rates(t_s, False, CONCERNS) for t_s in range(21, 100)][-1].values()) == {Rate.FULL}


def test_when_every_camera_is_losing_its_pressure_the_most_troubled_gets_it_back():
    governor = Governor()

    def with_pressure(t_s, overloaded, **changed):
        rates = governor.rates(t_s, overloaded, CONCERNS | changed, starved=overloaded)
        return {name for name, rate in rates.items() if rate != Rate.KEY_FRAMES}

    assert [with_pressure(t_s, True) for t_s in range(0, 30, 2)][-1] == {"packed"}
    assert with_pressure(30, False, busy=1.3) == {"packed"}
    assert with_pressure(31, False, busy=1.5) == {"busy"}
    assert with_pressure(40, False) == {"packed", "busy"}
    assert [with_pressure(t_s, False) for t_s in range(41, 120)][-1] == set(CONCERNS)


@pytest.mark.parametrize(("interval", "passed"), [(10, 4 + 9), (20, 40)], ids=["every 2 s", "every 4 s"])
def test_a_shut_gate_passes_key_frames_alone_if_they_come_often_enough(interval, passed):
    gate = Gate()
    gate.key_frames_only = True
    assert sum(gate.passes(index % interval == 0, index / 5) for index in range(40)) == passed


def test_jitter_neither_delays_nor_mistimes_a_stream():
    clock, arrivals = StreamClock(), 1000 + STAMPS + np.random.default_rng(0).exponential(0.03, 100)
    taken = [clock(*each) for each in zip(STAMPS, arrivals, strict=True)]
    assert taken[20:] == pytest.approx(1000 + STAMPS[20:], abs=0.02)
    assert clock.problem is None


def test_a_backlog_makes_frames_old_and_then_ends_the_connection():
    clock = StreamClock()
    assert [1.5 * stamp - clock(stamp, 1.5 * stamp) for stamp in STAMPS[:20]][-1] == pytest.approx(1.9, abs=0.01)
    with pytest.raises(SourceError, match="fallen behind"):
        for stamp in STAMPS[20:]:
            clock(stamp, 1.5 * stamp)


def test_timestamps_that_run_fast_give_no_speed():
    clock = StreamClock()
    for stamp in STAMPS:
        clock(stamp, stamp / 2)
    assert "run fast" in clock.problem


@pytest.mark.parametrize("jump_s", [-50, 50])
def test_a_clock_that_is_set_is_no_backlog(jump_s):
    clock = StreamClock()
    assert [clock(stamp + jump_s * (stamp > 10), stamp) for stamp in STAMPS] == pytest.approx(STAMPS, abs=0.01)


def test_a_longer_way_through_the_network_is_no_backlog():
    clock = StreamClock()
    assert [clock(stamp, stamp + 0.6 * (stamp > 5)) for stamp in STAMPS][-1] == pytest.approx(
        STAMPS[-1] + 0.6, abs=0.02
    )


def test_the_burst_that_follows_connecting_is_not_taken_for_a_live_stream():
    clock, flowing = StreamClock(), []
    for stamp, arrival in zip(STAMPS, [9, 9.01, 9.02, 9.03, 9.2, 9.4], strict=False):
        clock(stamp, arrival)
        flowing.append(clock.flowing)
    assert flowing == [False] * 5 + [True]


def test_an_overloaded_camera_is_not_counted_more_often_for_having_lost_its_motion():
    pace = Pace([4, 5])
    pace.counted(0, 1, 2)
    pace.moved(1, np.ones(3), None)
    assert pace.due(1, 1)
    pace.sparing = True
    assert (pace.due(1, 1), pace.due(1, 2), pace.due(4, 1)) == (False, True, True)
