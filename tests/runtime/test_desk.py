from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from crowdbaro.core.errors import InputError
from crowdbaro.runtime.desk import Desk, Moment
from tests.support.timeline import SQUARE, calm, make_site, play

SITE = make_site(zones={"square": {"polygon": SQUARE, "instruction": "Open gate C"}})
START = datetime(2027, 1, 2, 21, tzinfo=UTC)
WARNING, CRITICAL, EASED, RESOLVED = play(calm(6, 4.5), calm(6, 5.5), calm(11, 4.2), calm(11, 2))
KEY = "square", "density"


def at(t_s, started_s=0):
    return Moment(t_s, START + timedelta(seconds=t_s + started_s))


def ringing():
    desk = Desk(SITE, [], 0, at(5))
    desk.receive(WARNING)
    return desk


def changes(desk, until_s):
    desk.advance(at(until_s))
    return [event.change for event in desk.take()]


def test_an_alert_says_what_to_do_and_since_when():
    (event,) = ringing().take()
    assert (event.instruction, event.since, event.sequence, event.change) == ("Open gate C", START, 1, "raised")


def test_an_unanswered_alert_escalates_once():
    desk = ringing()
    assert [changes(desk, t_s) for t_s in (64, 65, 500)] == [["raised"], ["escalated"], []]


def test_an_acknowledged_alert_does_not_escalate_until_it_gets_worse():
    desk = ringing()
    desk.acknowledge(WARNING.id, "warning", "Ana", "On my way")
    assert changes(desk, 200) == ["raised", "acknowledged"]
    assert (desk.latest[KEY].acknowledged.by, desk.latest[KEY].state) == ("Ana", "firing")
    desk.receive(CRITICAL)
    assert desk.latest[KEY].acknowledged is None
    with pytest.raises(InputError, match="become critical since"):
        desk.acknowledge(WARNING.id, "warning", "Ana", "")
    assert changes(desk, 260) == ["level", "escalated"]
    desk.acknowledge(WARNING.id, "critical", "Ben", "")
    desk.receive(EASED)
    assert desk.latest[KEY].acknowledged.by == "Ben"


def test_a_shelf_covers_the_next_incident_and_ends_by_itself():
    desk = ringing()
    desk.shelve(WARNING.id, "Ana", "Rehearsal", 5)
    desk.receive(RESOLVED)
    desk.receive(replace(WARNING, id="next"))
    assert changes(desk, 300) == ["raised", "shelved", "resolved", "raised"]
    assert desk.latest[KEY].shelved.note == "Rehearsal"
    assert [changes(desk, t_s) for t_s in (305, 365)] == [["unshelved"], ["escalated"]]


def test_a_shelved_warning_that_becomes_critical_sounds_again():
    desk = ringing()
    desk.shelve(WARNING.id, "Ana", "Rehearsal", 5)
    desk.receive(CRITICAL)
    assert desk.latest[KEY].shelved is None
    assert changes(desk, 1000)[-2:] == ["level", "escalated"]


def test_acknowledgements_and_shelves_outlive_a_restart_and_a_drill_does_not():
    desk = ringing()
    desk.acknowledge(WARNING.id, None, "Ana", "")
    desk.shelve(WARNING.id, "Ana", "Rehearsal", 5)
    desk.drill(None, "warning", 600)
    later = Desk(SITE, desk.latest.values(), 4, at(0, started_s=100))
    later.advance(at(1, 100))
    assert [(event.kind, event.state, event.sequence) for event in later.take()] == [("drill", "resolved", 5)]
    assert later.measured()[0].since_s == -100
    later.advance(at(206, 100))
    (event,) = later.take()
    assert (event.change, event.acknowledged.by, event.since) == ("unshelved", "Ana", START)


def test_a_failing_disk_is_an_alert_of_its_own():
    desk = Desk(SITE, [], 0, at(0))
    for problem in (None, "disk full", "disk full", None, None):
        desk.storage(problem)
    assert [(event.kind, event.state) for event in desk.take()] == [("storage", "firing"), ("storage", "resolved")]
