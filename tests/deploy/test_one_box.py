"""No container runs here. The compose file's programs do, with its files, and only paths and addresses changed."""

import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml

from tests.support.clips import stage_site
from tests.support.manual import ROOT
from tests.support.programs import COMMAND, Service, Subscriber, absent_camera, eventually, free_port, listening, tool


@pytest.fixture
def box(tmp_path):
    """The folder `docker`, as prepare.sh leaves it."""
    for folder in ("docker", "deploy"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("site", "secrets", ".env"))
    environment = os.environ | {"CROWDBARO": " ".join(COMMAND), "DATA": str(tmp_path / "data")}
    tool(tmp_path / "docker/prepare.sh", stage_site(tmp_path, absent_camera()), "127.0.0.1", env=environment)
    return tmp_path / "docker"


def relocate(path, box, **more):
    text = path.read_text().replace("/run/secrets", str(box / "secrets"))
    for old, new in more.items():
        assert old in text or path.suffix == ".sh"
        text = text.replace(old, str(new))
    path.write_text(text)


def test_each_file_passes_its_own_tool(box, tmp_path):
    for files in (["compose.yaml"], ["compose.yaml", "compose.gpu.yaml"]):
        config = yaml.safe_load(tool("docker-compose", *(f"-f={name}" for name in files), "config", cwd=box))
        mounts = [each for service in config["services"].values() for each in service["volumes"]]
        paths = [each["source"] for each in mounts if each["type"] == "bind"]
        assert all(map(os.path.exists, paths + [each["file"] for each in config["secrets"].values()]))
    assert config["services"]["crowdbaro"]["build"]["target"] == "gpu"
    assert "SUCCESS" in tool("amtool", "check-config", box / "alertmanager.yml")
    assert "SUCCESS" in tool("promtool", "test", "rules", ROOT / "deploy/prometheus/rules_test.yml")
    assert tool("shellcheck", *box.rglob("*.sh")) == ""
    unit = tmp_path / "deploy/systemd/crowdbaro.service"
    unit.write_text(unit.read_text().replace("/opt/crowdbaro/bin/crowdbaro", COMMAND[0]))
    assert "crowdbaro" not in tool("systemd-analyze", "verify", unit)
    passwords = [path.read_text() for path in (box / "secrets").iterdir()]
    assert len(set(passwords)) == len(passwords) and min(map(len, passwords)) >= 32


def test_the_brokers_users_may_do_only_their_part(box, started, tmp_path):
    plain, secure, folder = free_port(), free_port(), box / "mosquitto"
    places = {"/mosquitto/data": tmp_path, "/mosquitto/config": folder}
    ports = {"listener 1883": f"user root\nlistener {plain} 127.0.0.1", "listener 8883": f"listener {secure} 127.0.0.1"}
    relocate(folder / "start.sh", box, **places)
    relocate(folder / "mosquitto.conf", box, **places, **ports)
    relocate(site := box / "site/site.toml", box, **{'@mosquitto"': f'@127.0.0.1:{plain}"\nacknowledgers = ["radio"]'})
    started("sh", folder / "start.sh")
    eventually(lambda: listening(secure))

    def login(user):
        return "--cafile", box / "secrets/cert.pem", "-u", user, "-P", (box / f"secrets/mqtt-{user}").read_text()

    def publish(user, topic, message):
        where = "-h", "127.0.0.1", "-p", secure, "-q", 1, "-t", f"crowdbaro/v1/test/{topic}"
        tool("mosquitto_pub", *where, *login(user), "-m", json.dumps(message))

    stranger = started("mosquitto_sub", "-h", "127.0.0.1", "-p", plain, "-t", "#")
    eventually(lambda: "not authorised" in "".join(stranger.lines))
    subscriber, service = Subscriber(started, secure, *login("subscriber")), Service(started, tmp_path, "run", site)
    alert = eventually(lambda: subscriber.messages("events"))[0]
    publish("subscriber", "events", alert | {"state": "resolved"})
    publish("subscriber", "acknowledge/radio", {"alert": alert["id"], "by": "Forger"})
    publish("radio", "acknowledge/radio", {"alert": alert["id"]})
    eventually(lambda: service.alert("blind")["acknowledged"] and subscriber.messages("events", change="acknowledged"))
    assert [(each["state"], (each["acknowledged"] or {}).get("by")) for each in subscriber.messages("events")] == [
        ("firing", None),
        ("firing", "radio"),
    ]


def test_every_query_of_the_dashboard_has_an_answer_from_the_demo(box, started, tmp_path):
    cert, key, port = box / "secrets/cert.pem", box / "secrets/key.pem", free_port()
    options = "--behind-proxy", "--tls-cert", cert, "--tls-key", key
    demo = Service(started, tmp_path, "demo", *options, trust=ssl.create_default_context(cafile=cert))
    here = {"crowdbaro:8080": f"127.0.0.1:{demo.port}", "alertmanager:9093": f"127.0.0.1:{free_port()}", "5s": "1s"}
    relocate(box / "prometheus.yml", box, **here, **{"rules.yml": ROOT / "deploy/prometheus/rules.yml"})
    places = f"--config.file={box / 'prometheus.yml'}", f"--storage.tsdb.path={tmp_path / 'tsdb'}"
    prometheus = started("prometheus", *places, f"--web.listen-address=127.0.0.1:{port}")
    eventually(lambda: "ready to receive" in "".join(prometheus.lines))

    def ask(path, **query):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/api/v1/{path}?{urllib.parse.urlencode(query)}") as answer:
            return json.load(answer)["data"]

    dashboard = json.loads((ROOT / "deploy/grafana/crowdbaro.json").read_text("utf-8"))
    zones = dashboard["templating"]["list"][1]
    for panel in dashboard["panels"]:
        (target,) = panel["targets"]
        query = target["expr"].replace("$zone", zones["allValue"])
        series = eventually(lambda query=query: ask("query", query=query)["result"], 40, 0.5)
        assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= series[0]["metric"].keys(), panel["title"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", zones["query"]).groups()
    assert "stage-front" in ask(f"label/{label}/values", **{"match[]": metric})
    named = set(re.findall(r"crowdbaro_\w+", (ROOT / "deploy/prometheus/rules.yml").read_text()))
    assert named - set(ask("label/__name__/values")) == {"crowdbaro_receiver_waiting"}  # the demo has no receiver

    check = [box / "healthcheck.sh"], os.environ | {"PORT": str(demo.port)}
    assert subprocess.run(check[0], env=check[1]).returncode == 0
    demo.process.kill()
    eventually(lambda: ask("query", query=dashboard["panels"][0]["targets"][0]["expr"])["result"][0]["value"][1] == "0")
    assert subprocess.run(check[0], env=check[1]).returncode == 1


def test_each_tick_feeds_systemds_watchdog(started, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{(name := f'crowdbaro-{free_port()}')}")
        systemd.settimeout(20)
        site = stage_site(tmp_path, absent_camera())
        Service(started, tmp_path, "run", site, env=os.environ | {"NOTIFY_SOCKET": f"@{name}"})
        assert [systemd.recv(99) for _ in range(3)] == [b"READY=1\nWATCHDOG=1", b"WATCHDOG=1", b"WATCHDOG=1"]
