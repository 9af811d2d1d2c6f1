import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from crowdbaro.core.errors import InputError
from crowdbaro.messages.types import EventMessage
from crowdbaro.store.event_log import EventLog, read_events, verify
from tests.support.timeline import blind, calm, play

NOW = datetime(2027, 1, 2, 21, tzinfo=UTC)
EVENTS = [
    EventMessage(**vars(event), time=NOW, sequence=number)
    for number, event in enumerate(play(*[blind(5), calm(10)] * 2), 1)
]
FORMAT_1 = """
CREATE TABLE site (name TEXT NOT NULL);
CREATE TABLE events (
    sequence INTEGER PRIMARY KEY, zone TEXT NOT NULL, kind TEXT NOT NULL,
    message TEXT NOT NULL, delivered INTEGER NOT NULL
);
INSERT INTO site VALUES ('site');
PRAGMA user_version = 1;
"""


def database(folder):
    return closing(sqlite3.connect(folder / "events.sqlite", isolation_level=None))


def written(folder, events=EVENTS):
    with closing(EventLog(folder, "site")) as store:
        store.append(events)
    return verify(folder).hash


def test_events_their_order_and_their_delivery_survive_a_restart(tmp_path):
    with closing(EventLog(tmp_path, "site")) as store:
        store.append(EVENTS[:2])
        store.mark_delivered([1])
    with closing(EventLog(tmp_path, "site")) as store:
        assert store.undelivered_at_start == store.last_at_start == [EVENTS[1]]
        assert store.sequence_at_start == 2
        store.append(EVENTS[2:])
    assert verify(tmp_path).last == 4
    assert read_events(tmp_path) == EVENTS


def test_an_event_that_cannot_be_written_is_written_later(tmp_path):
    with closing(EventLog(tmp_path, "site")) as store, database(tmp_path) as other:
        other.execute("BEGIN EXCLUSIVE")
        store.append(EVENTS[:1])
        assert store.problem == "database is locked"
        other.rollback()
        store.append([])
        assert store.problem is None
    assert verify(tmp_path).last == 1


def test_a_folder_serves_one_service_of_one_site(tmp_path):
    with closing(EventLog(tmp_path, "site")), pytest.raises(InputError, match="another service is using it"):
        EventLog(tmp_path, "site")
    with pytest.raises(InputError, match="holds the events of the site 'site'"):
        EventLog(tmp_path, "other")


def test_a_newer_format_is_refused(tmp_path):
    with database(tmp_path) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer crowdbaro"):
        EventLog(tmp_path, "site")


def test_format_1_opens_whole_and_joins_the_chain(tmp_path):
    old = {"t_s": 8.0, "id": "a-1", "kind": "pressure", "zone": "square", "level": "warning", "state": "firing"}
    old |= {"value": 0.03, "threshold": 0.02, "where": [1.5, 2.0], "text": "P", "time": "2027-01-01T20:00:00Z"}
    text = json.dumps(old | {"sequence": 1})
    with database(tmp_path) as db:
        db.executescript(FORMAT_1)
        db.execute("INSERT INTO events VALUES (1, 'square', 'pressure', ?, 0)", (text,))
    with closing(EventLog(tmp_path, "site")) as store:
        (event,) = store.undelivered_at_start
        assert (event.id, event.where, event.acknowledged, store.sequence_at_start) == ("a-1", (1.5, 2), None, 1)
        store.append(EVENTS[1:])
    assert verify(tmp_path).last == 4
    with database(tmp_path) as db:
        assert db.execute("SELECT message FROM events").fetchone() == (text,)


@pytest.mark.parametrize(
    ("tampering", "finding"),
    [
        ("UPDATE events SET message = replace(message, 'critical', 'warning') WHERE sequence = 3", "3 has been edited"),
        ("UPDATE events SET zone = 'other' WHERE sequence = 2", "2 has been edited"),
        ("DELETE FROM events WHERE sequence = 1", "1 is missing"),
        ("DELETE FROM events WHERE sequence = 2", "2 is missing"),
        ("DELETE FROM events WHERE sequence = 4", "4 is missing"),
        ("DELETE FROM events", "1 is missing"),
    ],
)
def test_verify_finds_an_edited_or_missing_entry(tmp_path, tampering, finding):
    written(tmp_path)
    with database(tmp_path) as db:
        db.execute(tampering)
    with pytest.raises(InputError, match=f"event {finding}"):
        verify(tmp_path)


def test_a_hash_kept_elsewhere_finds_a_log_that_was_written_again(tmp_path):
    known = written(tmp_path / "true", EVENTS[:3])
    written(tmp_path / "true", EVENTS[3:])
    assert verify(tmp_path / "true", known).last == 4
    written(tmp_path / "forged", EVENTS[:2])
    with pytest.raises(InputError, match="written again"):
        verify(tmp_path / "forged", known)


def test_old_events_expire_but_not_one_that_is_undelivered_or_still_firing(tmp_path):
    with closing(EventLog(tmp_path, "site")) as store:
        for events, delivered, kept in ((EVENTS[:3], [1], [2, 3]), ([], [2, 3], [3]), (EVENTS[3:], [4], [])):
            store.mark_delivered(delivered)
            store.append(events)
            store.forget_before(NOW + timedelta(days=1))
            assert [event.sequence for event in read_events(tmp_path)] == kept
            assert verify(tmp_path).first == (kept or [5])[0]
    with closing(EventLog(tmp_path, "site")) as store:
        assert store.sequence_at_start == 4
