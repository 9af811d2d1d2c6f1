"""Through any fault, no alert is lost and blind ground isn't shown as safe."""

import os
import signal
import subprocess
import sys
import time
from threading import Event

import numpy as np
import psutil
import pytest

from crowdbaro.pipeline.health import UnusablePictureError
from crowdbaro.runtime.supervised_model import SupervisedModel
from crowdbaro.store.event_log import read_events
from tests.support.campaign import LiveSite, campaign
from tests.support.clips import stage_site
from tests.support.programs import RtspServer, Service, SmallDisk, Subscriber, absent_camera, crowdbaro, eventually
from tests.support.watching import model

BACK = "[zones.back]\npolygon = [[0, 0], [5, 0], [5, 7]]\n"
# The real command, with a pipeline that stops ticking for as long as a file is there.
HANGING = """
import os, time
from crowdbaro.cli.main import main
from crowdbaro.pipeline.monitor import Monitor
tick = Monitor.tick
def hanging(*args):
    while os.path.exists("hang"):
        time.sleep(0.1)
    return tick(*args)
Monitor.tick = hanging
main()
"""


def test_a_short_campaign_of_random_faults(started, tmp_path, surge_clip, ingest):
    site = LiveSite(started, tmp_path, surge_clip, 3, ingest)
    campaign(site, 8, seed=len(ingest), every_s=1)
    assert list(site.wrongs()) == []
    assert site.outages and site.events


def test_a_hung_pipeline_is_offline_and_unhealthy_until_it_ticks_again(started, tmp_path, mosquitto):
    site = stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{mosquitto.url}"')
    subscriber = Subscriber(started, mosquitto.port)
    service = Service(started, tmp_path, "run", site, command=[sys.executable, "-c", HANGING], cwd=tmp_path)
    eventually(lambda: subscriber.texts("status") == ["online"])
    (tmp_path / "hang").touch()
    eventually(lambda: subscriber.texts("status") == ["online", "offline"], 10)
    assert service.request("GET", "/healthz")[0] == service.request("GET", "/api/state")[0] == 503
    (tmp_path / "hang").unlink()
    eventually(lambda: subscriber.texts("status") == ["online", "offline", "online"])


def test_the_embedded_broker_tells_of_a_frozen_or_killed_service_and_is_itself_restarted(started, tmp_path):
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera()))
    (broker,) = psutil.Process(service.process.pid).children()
    broker.kill()
    eventually(
        lambda: "is back" in service.log or ("started again" in service.log and service.state()["broker_connected"])
    )
    subscriber = Subscriber(started, service.mqtt_port)
    eventually(lambda: subscriber.texts("status"))
    for number, status in ((signal.SIGSTOP, "offline"), (signal.SIGCONT, "online"), (signal.SIGKILL, "offline")):
        service.process.send_signal(number)
        eventually(lambda status=status: subscriber.texts("status")[-1] == status, 10)
    Service(started, tmp_path, "run", tmp_path / "site.toml", mqtt_port=service.mqtt_port)


def test_the_embedded_broker_asks_for_its_password_and_keeps_our_topics_ours(started, tmp_path):
    site = stage_site(tmp_path, absent_camera(), tail='[mqtt]\nlisten = "0.0.0.0"')
    assert "needs password_env or password_file" in crowdbaro("check", site).stderr
    site = stage_site(tmp_path, absent_camera(), tail='[mqtt]\npassword_env = "BROKER"')
    service = Service(started, tmp_path, "run", site, env=os.environ | {"BROKER": "hunter2"})
    publish, known = (
        ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(service.mqtt_port), "-q", "1"],
        ["-u", "me", "-P", "hunter2"],
    )
    subscriber, forged = (
        Subscriber(started, service.mqtt_port, *known),
        ["-t", "crowdbaro/v1/test/status", "-m", "forged"],
    )
    eventually(lambda: subscriber.texts("status"))
    will = ["--will-topic", "crowdbaro/v1/test/status", "--will-payload", "forged", "-t", "other", "-m", "x"]
    codes = [
        subprocess.run([*publish, *each], capture_output=True).returncode
        for each in (forged, known + forged, known + will)
    ]
    assert [bool(code) for code in codes] == [True, False, True]
    eventually(lambda: subscriber.messages("events"))
    assert subscriber.texts("status") == ["online"]


def test_a_removed_zone_ends_its_alerts_and_leaves_no_retained_ghost(started, tmp_path, mosquitto):
    broker = f'[mqtt]\nurl = "{mosquitto.url}"'
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=BACK + broker))
    subscriber = Subscriber(started, mosquitto.port)
    eventually(lambda: subscriber.messages("zones/back/alerts/blind"))
    service.process.kill()
    Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=broker))
    (ended,) = eventually(lambda: subscriber.messages("events", state="resolved"))
    assert (ended["zone"], ended["value"]) == ("back", None)
    eventually(lambda: subscriber.texts("status")[-1] == "online")
    latecomer = Subscriber(started, mosquitto.port)
    eventually(lambda: latecomer.texts("zones/front/reading"))
    assert set(latecomer.topics()) == {"status", "zones/front/alerts/blind", "zones/front/reading"}


def test_a_full_disk_is_an_alert_that_stops_no_other(started, tmp_path):
    disk = SmallDisk(started, tmp_path / "disk")
    service = Service(started, disk.path, "run", stage_site(tmp_path, absent_camera()))
    disk.fill()
    subscriber = Subscriber(started, service.mqtt_port)
    for kind in ("site/alerts/storage", "front/alerts/blind"):
        eventually(lambda kind=kind: subscriber.messages(f"zones/{kind}", state="firing"))
    disk.free()
    (ended,) = eventually(lambda: subscriber.messages("events", kind="storage", state="resolved"))
    assert [event.sequence for event in read_events(disk.path / "data")] == list(range(1, ended["sequence"] + 1))


def test_on_a_read_only_disk_it_starts_with_what_it_knew(started, tmp_path):
    disk, site = SmallDisk(started, tmp_path / "disk"), stage_site(tmp_path, absent_camera())
    first = Service(started, disk.path, "run", site)
    alert = first.alert("blind")
    first.request("POST", f"/api/alerts/{alert['id']}/acknowledgement", {"by": "Ana"})
    first.process.kill()
    first.process.wait()
    disk.remount("ro")
    second = Service(started, disk.path, "run", site)
    assert second.alert("storage")["sequence"] == 3
    assert (second.alert("blind")["id"], second.alert("blind")["acknowledged"]["by"]) == (alert["id"], "Ana")
    disk.remount("rw")
    eventually(lambda: not second.state()["store_problem"], 30)
    assert len(read_events(disk.path / "data")) == 4


def test_a_wrong_password_is_blind_and_the_right_one_comes_from_a_file(started, tmp_path, surge_clip, ingest):
    users = (
        "[{user: any, permissions: [{action: publish}]}, {user: me, pass: 'hunter2@&', permissions: [{action: read}]}]"
    )
    server = RtspServer(started, tmp_path, f"authInternalUsers: {users}")
    server.play(surge_clip, loop=True)
    site = stage_site(tmp_path, server.url.replace("//", "//me@"), f'ingest = "{ingest}"', cameras=("wrong", "right"))
    for name, password in (("wrong", "hunter2"), ("right", "hunter2@&")):
        (tmp_path / name).write_text(f"{password}\r\n")
        site.write_text(site.read_text().replace(f"[cameras.{name}]", f'[cameras.{name}]\npassword_file = "{name}"'))
    service = Service(started, tmp_path, "run", site)
    eventually(lambda: [bool(each["frames"]) for each in service.state()["cameras"]] == [False, True])
    eventually(lambda: "authoriz" in service.state()["cameras"][0]["problem"].lower())
    eventually(lambda: service.request("GET", "/api/history/report.html")[0] == 200)
    shown = [
        service.request("GET", path) for path in ("/api/state", "/metrics", "/api/setup", "/api/history/report.html")
    ]
    assert "hunter2" not in f"{shown}{service.log}"


def test_a_broker_with_tls_and_client_certificates(started, tmp_path, mosquitto):
    for name in ("broker", "client", "stranger"):
        making = f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN={name} -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(
            [*making.split(), "-keyout", f"{name}.key", "-out", f"{name}.pem"], cwd=tmp_path, capture_output=True
        )
    mosquitto.kill()
    files = "".join(
        f"{key} {tmp_path / name}\n"
        for key, name in (("cafile", "client.pem"), ("certfile", "broker.pem"), ("keyfile", "broker.key"))
    )
    url = mosquitto.start(f"{files}require_certificate true\nallow_anonymous true").url.replace("mqtt", "mqtts")
    for trusted, outcome in (("stranger", "certificate isn't trusted"), ("broker", None)):
        keys = f'[mqtt]\nurl = "{url}"\nca_file = "{trusted}.pem"\ncert_file = "client.pem"\nkey_file = "client.key"'
        service = Service(started, tmp_path / trusted, "run", stage_site(tmp_path, absent_camera(), tail=keys))
        eventually(
            lambda service=service, outcome=outcome: (
                outcome in service.log if outcome else service.state()["broker_connected"]
            )
        )
        service.process.kill()


@pytest.mark.parametrize("fault", ["fails", "hangs", "not a number"])
def test_a_broken_engine_measures_nothing_and_is_loaded_afresh(fault):
    released, loads, picture = Event(), [], np.zeros((32, 32, 3), np.uint8)

    def broken(picture):
        if fault == "fails":
            raise RuntimeError("it fails")
        return released.wait() if fault == "hangs" else model()(picture) * np.nan

    def load():
        loads.append(time.monotonic())
        return broken if len(loads) == 1 else model()

    broken.info, broken.engine = model().info, "broken"
    supervised = SupervisedModel(load, hung_s=0.5)
    with pytest.raises(UnusablePictureError, match=f"being restarted: .*{fault}"):
        supervised(picture)
    eventually(lambda: supervised.engine != "broken")
    assert supervised(picture).shape == (4, 4) and len(loads) == 2
    released.set()
