"""What other programs rely on, held against real traffic."""

import json
import re
import subprocess
import sys

import jinja2
import pytest
from jsonschema import Draft202012Validator, FormatChecker

from crowdbaro.mqtt.asyncapi import documents
from tests.support.clips import stage_site
from tests.support.manual import ROOT, example
from tests.support.programs import Service, Subscriber, absent_camera, eventually

KEYS = """
[mqtt]
acknowledgers = ["radio"]
home_assistant = true
[lines.gate]
ends = [[1, 3], [9, 3]]
[alerts.density]
warning = 1
hold_s = 0
"""


def publish(service, topic, message, *options):
    text = message if isinstance(message, str) else json.dumps(message)
    where = ["-h", "127.0.0.1", "-p", str(service.mqtt_port), "-t", f"crowdbaro/v1/test/{topic}"]
    subprocess.run(["mosquitto_pub", *where, "-q", "1", "-m", text, *options], check=True, timeout=10)


def test_the_documents_in_the_manual_are_current():
    folder = ROOT / "docs/schemas"
    assert {path.name: path.read_text("utf-8") for path in folder.iterdir()} == documents(), "crowdbaro schemas"


def test_real_traffic_fits_the_documents_and_home_assistants_templates(started, tmp_path, surge_clip):
    service = Service(started, tmp_path, "run", stage_site(tmp_path, surge_clip, tail=KEYS))
    subscriber, home = Subscriber(started, service.mqtt_port), Subscriber(started, service.mqtt_port, topic="#")
    alert = service.alert("density")
    service.request("POST", "/api/drills", {})
    service.request("POST", f"/api/alerts/{alert['id']}/shelf", {"by": "Ana", "reason": "Rehearsal"})
    publish(service, "acknowledge/radio", {"alert": alert["id"], "by": "Ben", "request": "7"})
    eventually(lambda: subscriber.messages("acknowledge/radio/reply") and subscriber.messages("lines/gate/reading"))

    document, seen = json.loads(documents()["asyncapi.json"]), set()
    for topic, _, payload in (line.partition(" ") for line in list(subscriber.lines)):
        (name,) = (
            name
            for name, channel in document["channels"].items()
            if re.fullmatch(re.sub(r"{\w+}", "[^/]+", channel["address"]), topic)
        )
        kind = next(iter(document["channels"][name]["messages"]))
        message = document["components"]["messages"][kind]
        schemas = [document | message["payload"]]
        if message["contentType"] == "application/json":
            payload, alone = json.loads(payload), json.loads(documents()[f"{kind}.schema.json"])
            assert payload.keys() <= alone["properties"].keys()
            schemas.append(alone)
        for schema in schemas:
            validator = Draft202012Validator(schema, format_checker=FormatChecker())
            validator.validate(payload)
            assert not validator.is_valid({"zone": 5})
        seen.add(name)
    assert seen == document["channels"].keys() - {"areaStatus"}

    last = {topic: payload for topic, _, payload in (line.partition(" ") for line in list(home.lines))}
    (config,) = (json.loads(last[each]) for each in last if re.fullmatch(r"homeassistant/device/[\w-]+/config", each))
    states = {
        each["name"]: jinja2.Template(each["value_template"]).render(value_json=json.loads(last[each["state_topic"]]))
        for each in config["components"].values()
        if each["state_topic"] in last
    }
    assert (last[config["availability_topic"]], states["front density alert"]) == ("online", "firing")
    assert float(states["front people"]) > 100 and float(states["front density"]) > 1


@pytest.mark.parametrize("broker", ["embedded", "mosquitto"])
def test_only_a_client_that_the_site_names_acknowledges(started, tmp_path, request, broker):
    own = request.getfixturevalue("mosquitto") if broker == "mosquitto" else None
    keys = '[mqtt]\nacknowledgers = ["radio"]\n' + (f'url = "{own.url}"' if own else "")
    service = Service(
        started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=keys), mqtt_port=own and own.port
    )
    subscriber, alert = Subscriber(started, service.mqtt_port), service.alert("blind")
    publish(service, "acknowledge/stranger", {"alert": alert["id"]})
    wrongs = ["{", "x" * 5000, {"alert": "none"}, {"alert": alert["id"], "action": "shelve", "reason": "Quiet"}]
    for count, wrong in enumerate(wrongs, 1):
        publish(service, "acknowledge/radio", wrong)
        eventually(lambda count=count: len(subscriber.messages("acknowledge/radio/reply")) == count)
    errors = [each["error"] for each in subscriber.messages("acknowledge/radio/reply")]
    assert all(map(str.__contains__, errors, ["Invalid JSON", "longer than 4000", "is over", "'acknowledge'"]))
    assert (service.alert("blind")["acknowledged"], service.alert("blind")["shelved"]) == (None, None)

    publish(service, "acknowledge/radio", {"alert": alert["id"], "by": "Ben", "note": "Going", "request": "7"})
    (reply,) = eventually(lambda: subscriber.messages("acknowledge/radio/reply", request="7"))
    assert reply["event"]["acknowledged"]["by"] == "Ben (radio)"
    assert service.alert("blind") == reply["event"]


def test_the_manuals_subscriber_prints_an_alert(started, tmp_path, mosquitto):
    program = example("integrating.md", "python")
    assert len(list(filter(None, program.splitlines()))) <= 10
    listener = started(sys.executable, "-u", "-c", program.replace("1883", str(mosquitto.port)))
    Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{mosquitto.url}"'))
    eventually(lambda: any("front blind critical firing" in line for line in listener.lines))
