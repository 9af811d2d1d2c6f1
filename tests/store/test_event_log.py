import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from crowdbaro.core.errors import InputError
from crowdbaro.store.event_log import EventLog
from tests.support.timeline import blind, calm, play

NOW = datetime(2027, 1, 2, 21, tzinfo=UTC)
FIRING, RESOLVED = play(blind(5), calm(10))


def test_events_their_order_and_their_delivery_survive_a_restart(tmp_path):
    with closing(EventLog(tmp_path, "site")) as store:
        first, second = store.append([FIRING, RESOLVED], NOW)
        store.mark_delivered([first.sequence])
    with closing(EventLog(tmp_path, "site")) as store:
        assert store.undelivered_at_start == [second]
        assert store.latest == {("square", "blind"): second}
        assert store.append([FIRING], NOW)[0].sequence == 3


def test_an_event_that_cannot_be_written_is_still_passed_on_and_is_written_later(tmp_path):
    with closing(EventLog(tmp_path, "site")) as store, closing(sqlite3.connect(tmp_path / "events.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert len(store.append([FIRING], NOW)) == 1
        assert store.problem == "database is locked"
        other.rollback()
        store.append([], NOW)
        assert store.problem is None
        assert other.execute("SELECT sequence, kind FROM events").fetchall() == [(1, "blind")]


def test_a_folder_serves_one_service_of_one_site(tmp_path):
    with closing(EventLog(tmp_path, "site")), pytest.raises(InputError, match="another service is using it"):
        EventLog(tmp_path, "site")
    with pytest.raises(InputError, match="holds the events of the site 'site'"):
        EventLog(tmp_path, "other")


def test_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "events.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer crowdbaro"):
        EventLog(tmp_path, "site")
