import base64
import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from importlib.metadata import distribution
from pathlib import Path

import pytest
from lxml import etree
from standardwebhooks import Webhook, WebhookVerificationError

from crowdbaro.config.site import Site
from crowdbaro.core.errors import InputError
from crowdbaro.receivers.cap import cap_message
from crowdbaro.receivers.channels import channels
from crowdbaro.receivers.routing import Letter, Route
from crowdbaro.runtime.couriers import Couriers
from crowdbaro.runtime.desk import Desk, Moment
from crowdbaro.store.event_log import EventLog, read_events
from tests.support.clips import stage_site
from tests.support.programs import Service, absent_camera, crowdbaro, eventually
from tests.support.receiver import WebReceiver
from tests.support.timeline import SQUARE, calm, make_site, play

SECRET = "whsec_" + base64.b64encode(b"thirty-two bytes of a secret key").decode()
ZONES = {"square": {"polygon": SQUARE, "instruction": "Open <gate> C & \x0b D"}, "lane": {"polygon": SQUARE}}
SIGNED = {"webhook": "http://127.0.0.1/hook", "password_env": "HOOK"}


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("HOOK", SECRET)


def incident(site=None):
    """Raised as a warning, acknowledged, critical, eased and resolved."""
    desk = Desk(site or make_site(zones=ZONES), [], 0, Moment(5, datetime(2027, 1, 2, 21, tzinfo=UTC)))
    for index, event in enumerate(play(calm(6, 4.5), calm(6, 5.5), calm(11, 4.2), calm(11, 2))):
        desk.receive(replace(event, latitude=52.5, longitude=13.4))
        if not index:
            desk.acknowledge(event.id, None, "Ana", "")
    return desk.take()


def letters(rule, events):
    (channel,), route = channels(make_site(zones=ZONES, receivers={"one": rule})).values(), Route()
    return [letter for event in events if (letter := route.letter(channel, event))]


def cap_schema():
    (path,) = (each for each in distribution("capvalidator").files if each.suffix == ".xsd")
    return etree.XMLSchema(etree.parse(path.locate()))


@pytest.mark.parametrize(
    ("rule", "sequences"),
    [
        (SIGNED, [1, 2, 3, 4, 5]),
        (SIGNED | {"level": "critical"}, [3, 4, 5]),
        (SIGNED | {"zones": ["lane"]}, []),
        (SIGNED | {"kinds": ["pressure"]}, []),
        ({"cap": "http://127.0.0.1/", "zones": ["square"]}, [1, 3, 4, 5]),
        ({"apprise": "json://127.0.0.1"}, [1, 3, 4, 5]),
    ],
)
def test_a_receiver_gets_its_zones_and_levels_and_the_rest_of_what_it_was_told(rule, sequences):
    assert [letter.event.sequence for letter in letters(rule, incident())] == sequences


def test_cap_fits_its_schema_and_each_update_names_the_messages_before():
    site = make_site(zones=ZONES, name="Fête, <1>", origin={"latitude": 52.5, "longitude": 13.4})
    sent = letters({"cap": "http://127.0.0.1/"}, incident(site))
    unwatched, drill = replace(sent[-1].event, value=None), replace(sent[0].event, kind="drill", drill=True)
    trees = [etree.fromstring(cap_message(each, site)) for each in [*sent, Letter(unwatched, ()), Letter(drill, ())]]
    for tree in trees:
        cap_schema().assertValid(tree)
    texts = lambda name: [tree.findtext(f".//{{*}}{name}") for tree in trees]  # noqa: E731
    names = [",".join(each) for each in zip(texts("sender"), texts("identifier"), texts("sent"), strict=True)]
    assert texts("msgType")[:4] == ["Alert", "Update", "Update", "Update"]
    assert texts("references")[:3] == [None, names[0], f"{names[0]} {names[1]}"]
    assert all(name.count(",") == 2 and not set(name) & set(" <&") for name in names)
    assert texts("responseType") == [None, None, None, "AllClear", None, None]
    assert (texts("status")[-2:], texts("instruction")[0]) == (["Actual", "Exercise"], "Open <gate> C &   D")
    corners = texts("polygon")[0].split()
    assert corners[0] == corners[-1] and list(map(float, corners[1].split(","))) == pytest.approx(
        [52.5, 13.4], abs=1e-3
    )


def test_a_refused_letter_holds_up_only_its_own_incident(started):
    receiver = WebReceiver(started, lambda body: 422 if b"Ana" in body else 204)
    site = make_site(zones=ZONES, receivers={"one": SIGNED | {"webhook": f"http://{receiver.address}"}})
    with closing(Couriers(channels(site), {}, [], 0)) as couriers:
        couriers.post([*(events := incident()), replace(events[0], id="other", zone="lane", sequence=6)])
        eventually(lambda: couriers.statuses()[0].problem == "it answers 422")
        assert ([each["sequence"] for each in receiver.messages()], couriers.places()) == ([1, 6], {"one": 1})
        receiver.answer = lambda _: 204
        eventually(lambda: couriers.places() == {"one": 6})
    assert [each["sequence"] for each in receiver.messages()] == [1, 6, 2, 3, 4, 5]


def test_what_waits_for_phones_goes_as_one_message_headed_by_the_worst(started):
    receiver = WebReceiver(started, lambda _: 200)
    site = make_site(zones=ZONES, receivers={"one": {"apprise": f"json://{receiver.address}"}})
    with closing(Couriers(channels(site), {}, [], 0)) as couriers:
        couriers.post([*(events := incident()), replace(events[0], id="other", zone="lane", sequence=6)])
        (message,) = eventually(receiver.messages)
    assert message["title"] == f"WARNING: density in lane, {site.name} (+4 more)"
    assert message["message"].count("Open <gate>") == 4


def test_events_do_not_expire_while_a_receiver_waits_for_them(tmp_path):
    with closing(EventLog(tmp_path, "site")) as store:
        store.mark_delivered([1, 2, 3, 4, 5])
        store.mark_places({"one": 3})
        store.append(incident())
        store.forget_before(datetime.now(UTC) + timedelta(days=9999))
    assert [each.sequence for each in read_events(tmp_path)] == [4, 5]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"webhook": "http://127.0.0.1/"}, "a webhook is signed"),
        (SIGNED | {"webhook": "ftp://hunter2"}, "expected http"),
        (SIGNED | {"cap": "http://127.0.0.1/"}, "give one of"),
        (SIGNED | {"zones": ["sqare"]}, "'sqare' is not in"),
        (SIGNED | {"password_env": "SHORT"}, "shorter than 16 bytes"),
        (SIGNED | {"password_env": "UNSET"}, "is not set"),
        ({"apprise": "nothing://hunter2"}, "Apprise doesn't know"),
        ({"apprise": "json://{password}@127.0.0.1"}, "go together"),
    ],
)
def test_a_wrong_receiver_is_refused_without_its_secret(rule, message, monkeypatch, caplog):
    monkeypatch.setenv("SHORT", "hunter2")
    with pytest.raises(InputError, match=f"receivers.one.*{message}") as caught:
        channels(Site.from_keys({"name": "x", "zones": ZONES, "receivers": {"one": rule}}, Path("site.toml")))
    assert "hunter2" not in str(caught.value) + caplog.text


def test_alerts_reach_each_receiver_past_a_hanging_one_and_through_a_kill(started, tmp_path):
    hanging, down = WebReceiver(started, lambda _: None), WebReceiver(started, lambda _: 503)
    cap, phones = WebReceiver(started), WebReceiver(started, lambda _: 200)
    tables = f"""
[receivers]
hanging = {{ webhook = "http://{hanging.address}/hunter2", password_env = "HOOK" }}
down = {{ webhook = "http://{down.address}/hunter2", password_env = "HOOK" }}
cap = {{ cap = "http://{cap.address}/" }}
phones = {{ apprise = "json://{phones.address}/hunter2" }}
"""
    site = stage_site(tmp_path, absent_camera(), tail=tables)
    first = Service(started, tmp_path, "run", site)
    assert eventually(phones.messages)[0]["title"] == "CRITICAL: blind in front, test"
    cap_schema().assertValid(etree.fromstring(eventually(lambda: cap.taken)[0][1]))
    assert eventually(lambda: hanging.tries) and not hanging.taken
    drill = crowdbaro("drill", "--port", first.port, "--seconds", 600)
    assert "these receivers don't: hanging (slow), down (it answers 503)" in drill.stderr
    assert 'crowdbaro_receiver_waiting{receiver="down"} 2.0' in (metrics := first.get("/metrics"))
    assert "hunter2" not in first.log + metrics + first.get("/api/state") + first.get("/api/history/report.html")
    first.process.kill()

    down.answer = lambda _: 204
    Service(started, tmp_path, "run", site)
    eventually(lambda: len(down.taken) == len(cap.taken) == 3)
    verified = [Webhook(SECRET).verify(body, headers) for headers, body in down.taken]
    assert [(each["sequence"], each["change"]) for each in verified] == [(1, "raised"), (2, "raised"), (3, "resolved")]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(json.dumps(verified[0] | {"level": "warning"}), down.taken[0][0])
    assert etree.fromstring(cap.taken[2][1]).findtext("{*}msgType") == "Update"
