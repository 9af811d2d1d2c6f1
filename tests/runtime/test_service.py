"""The live service as a process, with a real broker, RTSP server, subscriber and browser."""

import io
import socket
import subprocess
from datetime import datetime

import av
import cv2
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from crowdbaro.pipeline.health.focus import sharpness
from tests.support.clips import ONSET_S, stage_camera, stage_site
from tests.support.programs import Mosquitto, Service, Subscriber, absent_camera, crowdbaro, eventually, free_port

READING = "zones/front/reading"


def metrics(service):
    families = text_string_to_metric_families(service.get("/metrics"))
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_a_file_rings_through_the_embedded_broker_and_goes_blind_when_it_ends(started, tmp_path, surge_clip):
    service = Service(started, tmp_path, "run", stage_site(tmp_path, surge_clip))
    subscriber = Subscriber(started, service.mqtt_port)
    alert = eventually(lambda: subscriber.messages("events", kind="pressure"), 40)[0]
    assert (alert["state"], alert["zone"]) == ("firing", "front")
    assert ONSET_S < alert["t_s"] < ONSET_S + 12
    assert service.get("/healthz") == "ok\n"
    assert metrics(service)["crowdbaro_zone_pressure_max", "front"] > 0.02
    reading = subscriber.messages(READING)[-1]
    assert datetime.fromisoformat(reading["valid_until"]) > datetime.fromisoformat(reading["time"])

    process = psutil.Process(service.process.pid)
    assert {address.ip for each in process.net_connections() for address in (each.laddr, each.raddr) if address} == {
        "127.0.0.1"
    }
    assert not [each.path for each in process.memory_maps() if "/torch/" in each.path]

    eventually(lambda: subscriber.messages("events", kind="blind"))
    assert subscriber.messages(READING)[-1]["count"] is None
    assert ("crowdbaro_zone_people", "front") not in metrics(service)
    latecomer = Subscriber(started, service.mqtt_port)
    assert eventually(lambda: latecomer.messages("zones/front/alerts/pressure"))[0]["state"] == "firing"

    service.process.terminate()
    assert service.process.wait(15) == 0
    assert subscriber.texts("status") == ["online", "offline"]
    assert "Traceback" not in service.log
    kept = {path.suffix for path in (tmp_path / "data").rglob("*") if path.is_file()}
    assert kept <= {".sqlite", ".lock", ".npz"}  # and so no picture


def test_rtsp_rings_mosquitto_and_a_lost_camera_comes_back(
    started, tmp_path, ingest, surge_clip, mosquitto, rtsp_server
):
    site = stage_site(tmp_path, rtsp_server.url, f'ingest = "{ingest}"', f'[mqtt]\nurl = "{mosquitto.url}"')
    subscriber, service = Subscriber(started, mosquitto.port), Service(started, tmp_path, "run", site)
    assert f"through {ingest}" in service.log.lower()
    playing_s = eventually(lambda: subscriber.messages(READING))[-1]["t_s"]
    camera = rtsp_server.play(surge_clip)
    alert = eventually(lambda: subscriber.messages("events", kind="pressure"), 40)[0]
    assert ONSET_S < alert["t_s"] - playing_s < ONSET_S + 12

    camera.kill()
    eventually(lambda: [each["state"] for each in subscriber.messages("events", kind="blind")][-1:] == ["firing"])
    assert subscriber.messages(READING)[-1]["pressure_max"] is None
    rtsp_server.play(surge_clip)
    eventually(lambda: subscriber.messages(READING)[-1]["count"])
    assert not subscriber.messages("events", kind="pressure", state="resolved")


def test_an_alert_outlives_a_dead_broker_and_a_killed_service(started, tmp_path):
    broker = Mosquitto(started, tmp_path)
    site = stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{broker.url}"')
    first = Service(started, tmp_path, "run", site)
    eventually(lambda: "blind critical" in first.log)
    eventually(lambda: metrics(first)["crowdbaro_events_undelivered",] == 1)
    first.process.kill()

    subscriber = Subscriber(started, broker.start().port)
    second = Service(started, tmp_path, "run", site)
    (event,) = eventually(lambda: subscriber.messages("events"))
    assert (event["kind"], event["sequence"]) == ("blind", 1)
    eventually(lambda: metrics(second)["crowdbaro_events_undelivered",] == 0)

    broker.kill()
    subscriber = Subscriber(started, broker.start().port)
    (retained,) = eventually(lambda: subscriber.messages("zones/front/alerts/blind"))
    assert retained == event | {"since_s": retained["since_s"]}  # which is by the new run's clock
    eventually(lambda: subscriber.texts("status") == ["online"])
    second.process.kill()
    eventually(lambda: subscriber.texts("status") == ["online", "offline"])
    assert subscriber.messages("events") == []
    assert "hunter2" not in first.log + second.log


@pytest.mark.parametrize("password", ["hunter2", "hunter2%40%2F"])
def test_a_broker_with_passwords(started, tmp_path, mosquitto, password):
    mosquitto.kill()
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "passwords", "me", "hunter2@/"], check=True)
    url = mosquitto.start(f"password_file {tmp_path / 'passwords'}").url.replace("//", f"//me:{password}@")
    service = Service(started, tmp_path, "run", stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{url}"'))
    if password == "hunter2":
        eventually(lambda: "refused the connection: Not authorized" in service.log)
    else:
        subscriber = Subscriber(started, mosquitto.port, "-u", "me", "-P", "hunter2@/")
        eventually(lambda: subscriber.texts("status") == ["online"])
    assert "hunter2" not in service.log + service.get("/metrics")


def test_a_looped_file_plays_again(started, tmp_path, surge_clip):
    started("ffmpeg", "-v", "error", "-i", surge_clip, "-t", 1, "-c", "copy", tmp_path / "short.mp4").wait()
    service = Service(started, tmp_path, "run", stage_site(tmp_path, "short.mp4"), "--loop")
    eventually(lambda: metrics(service).get(("crowdbaro_camera_frames_total", "stage"), 0) > 15)


@pytest.mark.parametrize("option", ["--port", "--mqtt-port"])
def test_a_port_in_use_is_a_short_error(option):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = {"--port": free_port(), "--mqtt-port": free_port(), option: taken.getsockname()[1]}
        result = crowdbaro("demo", *(word for pair in ports.items() for word in pair))
    assert result.returncode == 1
    assert f"Address already in use. Choose another with {option}" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_drill_takes_the_real_path_plainly_marked_and_ends_by_itself(started, tmp_path, mosquitto):
    site = stage_site(tmp_path, absent_camera(), tail=f'[mqtt]\nurl = "{mosquitto.url}"')
    assert "no service answers" in crowdbaro("drill", "--port", free_port()).stderr
    subscriber, service = Subscriber(started, mosquitto.port), Service(started, tmp_path, "run", site)
    eventually(lambda: subscriber.texts("status"))
    assert "the broker has it" in crowdbaro("drill", site, "--port", service.port, "--seconds", 1).stdout
    ended = eventually(lambda: subscriber.messages("zones/front/alerts/drill", state="resolved"))[0]
    fired = subscriber.messages("events", kind="drill")[0]
    assert (fired["drill"], fired["state"], fired["text"][:5], ended["id"]) == (True, "firing", "DRILL", fired["id"])
    assert "there is no zone 'back'" in crowdbaro("drill", "--port", service.port, "--zone", "back").stderr
    mosquitto.kill()
    failed = crowdbaro("drill", "--port", service.port)
    assert failed.returncode == 1 and "the broker hasn't confirmed it" in failed.stderr


def test_a_changed_site_file_applies_and_a_bad_one_leaves_the_site_running(started, tmp_path, surge_clip):
    site = stage_site(tmp_path, surge_clip, "[alerts.density]\nwarning = 1\nhold_s = 0\n[clips]\nenabled = true")
    service, text = Service(started, tmp_path, "run", site, "--loop"), site.read_text()
    alert = service.alert("density")

    site.write_text(text + "[zones.nowhere]\npolygon = [[0, -40], [5, -40], [5, -30]]")
    assert "zones.nowhere: no camera sees it" in eventually(lambda: service.state()["site_problem"])
    assert service.state()["readings"][0]["count"] > 100

    site.write_text(text + "[zones.left]\npolygon = [[0, 0], [5, 0], [5, 7]]")
    eventually(lambda: [each["zone"] for each in service.state()["readings"] if each["count"]] == ["front", "left"])
    assert service.state()["site_problem"] is None
    assert service.alert("density")["id"] == alert["id"]
    assert "blind" not in service.log

    path = f"/api/history/clips/{alert['id']}/stage.mp4"
    eventually(lambda: service.request("GET", path)[0] == 200)
    with av.open(io.BytesIO(service.fetch(path))) as video:
        pictures = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(pictures) > 10
    assert sharpness(pictures[-1:]) < 0.6 * sharpness(
        [cv2.resize(stage_camera().picture(15), pictures[-1].shape[1::-1])]
    )
